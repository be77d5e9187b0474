/* A call as a person would read it. */
#ifndef PI_GATE_PREVIEW_H
#define PI_GATE_PREVIEW_H

#include "call.h"

/* Appends whole lines, with nothing left out. They are not yet safe for a terminal. */
void preview_add(struct buf *out, const struct call *call);

#endif
