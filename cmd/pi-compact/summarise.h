/* Having a model summarise messages. */
#ifndef PI_COMPACT_SUMMARISE_H
#define PI_COMPACT_SUMMARISE_H

#include "proc/stage.h"

/* Answers a compact request: a new {"type":"summary", summary, usage}, or an error record. */
json_t *summarise(struct stage *llm, const json_t *request);

#endif
