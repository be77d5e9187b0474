/* Lines by their offsets in a text. A line includes its LF, and the last may lack one. */
#ifndef PI_TOOL_LINES_H
#define PI_TOOL_LINES_H

#include "base/buf.h"

size_t lines_count_newlines(struct span text);
size_t lines_count(struct span text);
bool lines_at_start(struct span text, size_t at);
/* The start of the line that holds `at`, or of the line `count` before it. */
size_t lines_back(struct span text, size_t at, size_t count);
/* Just past the next `count` newlines from `at`, or the end. */
size_t lines_forward(struct span text, size_t at, size_t count);

#endif
