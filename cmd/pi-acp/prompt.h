/* From the content blocks of an editor's prompt to a user message. */
#ifndef PI_ACP_PROMPT_H
#define PI_ACP_PROMPT_H

#include "json/json.h"

/* A new message, or NULL after appending the reason to *error. */
json_t *prompt_to_message(const json_t *blocks, struct buf *error);

#endif
