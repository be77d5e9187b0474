/* --print: the text of the last assistant message. */
#ifndef PI_RENDER_ANSWER_H
#define PI_RENDER_ANSWER_H

#include "page.h"

/* If the record holds a whole assistant message, that replaces *answer. */
void answer_take(struct buf *answer, struct span record);
/* Puts its text and a final newline on the page. Only for a terminal is any byte changed. */
void answer_print(struct span answer, bool for_terminal, struct page *page);

#endif
