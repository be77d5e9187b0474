/* --print, --last, --summary and --html, which print a part of the conversation at its end. */
#ifndef PI_RENDER_EXTRACT_H
#define PI_RENDER_EXTRACT_H

#include "page.h"
#include "session/session.h"

/* Starts as { 0 }, but for the first three fields. */
struct extract {
	const char *role; /* of the one message that is wanted; NULL for all, as a page needs */
	size_t back;      /* which of those is wanted, counted from the end */
	json_t *kept;     /* an array: all the messages, or the JSON text of the last `back` */
	struct session stored; /* the entries since the last other record */
};

void extract_take(struct extract *extract, struct span record);
/* Call it after each input. Only the last entry of a session tells which branch is current. */
void extract_end_input(struct extract *extract);
/* Puts the wanted message's text on the page. Only for a terminal is any byte changed. */
void extract_print(const struct extract *extract, bool for_terminal, struct page *page);

#endif
