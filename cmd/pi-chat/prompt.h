/* The line being typed, laid out in rows. */
#ifndef PI_CHAT_PROMPT_H
#define PI_CHAT_PROMPT_H

#include "term/footer.h"

struct prompt {
	struct span label, text;
	const char *label_style; /* a colour sequence, or NULL */
	size_t cursor;           /* into text */
	bool hides_calls;        /* the rows of those that run, above it */
};

/* Appends the rows nearest the cursor, at most half a screen, and returns its offset in *rows. */
size_t prompt_lay_out(const struct prompt *prompt, struct terminal_size size, struct buf *rows);
/* Moves *cursor one row up (-1) or down (1), to the nearest column. False if there is no such row.
 */
bool prompt_step(struct span text, int columns, int rows, size_t *cursor);

#endif
