/* --print: the text of the last assistant message. */
#ifndef PI_RENDER_ANSWER_H
#define PI_RENDER_ANSWER_H

#include "base/buf.h"

/* If the record holds a whole assistant message, its text replaces *answer. */
void answer_take(struct buf *answer, struct span record);
/* Appends the answer and a final newline. Only for a terminal is any byte changed. */
void answer_print(struct span answer, bool for_terminal, struct buf *out);

#endif
