/* What to tell a model whose oldText is not in the file. */
#ifndef PI_TOOL_NEAREST_H
#define PI_TOOL_NEAREST_H

#include "base/buf.h"

/* Appends the lines of text that are most like `wanted`, and how they differ, if any are. */
void nearest_describe(struct buf *out, struct span text, struct span wanted);

#endif
