/* The last rows on a terminal, which are drawn again and again below text that is written once.
 * Links utf8proc. */
#ifndef PI_FOOTER_H
#define PI_FOOTER_H

#include "base/buf.h"

struct terminal_size {
	int columns, rows;
};

/* Starts as { 0 }, with the cursor at the start of a line. */
struct footer {
	struct buf shown;
	size_t cursor; /* into shown */
};

/* 80 by 24 if the terminal does not say. */
struct terminal_size footer_terminal_size(int fd);
/* Appends to *out what erases the footer, writes `text` (whole lines) in its place and draws `rows`
 * below, as many of the last as fit, with the cursor at the offset `cursor`. Both may hold colour
 * sequences. Appends nothing if nothing would change. */
void footer_draw(struct footer *footer, struct terminal_size size, struct span text,
		 struct span rows, size_t cursor, struct buf *out);
void footer_release(struct footer *footer);

#endif
