/* --print and --last: the text of the last answer, or of the last tool result. */
#ifndef PI_RENDER_ANSWER_H
#define PI_RENDER_ANSWER_H

#include "page.h"

/* If the record holds a whole message of that role, that replaces *answer. So does the answer
 * that a run settled on, for the assistant. */
void answer_take(struct buf *answer, const char *role, struct span record);
/* Puts its text and a final newline on the page. Only for a terminal is any byte changed. */
void answer_print(struct span answer, bool for_terminal, struct page *page);

#endif
