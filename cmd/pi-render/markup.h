/* Markdown that is at hand whole, parsed by md4c. Programmers write marks that CommonMark would
 * take for styles, as in two times three, globs, __init__ and a[i](x). Those are hidden from the
 * parser, as is all HTML. */
#ifndef PI_RENDER_MARKUP_H
#define PI_RENDER_MARKUP_H

#include <md4c.h>

#include "base/buf.h"

/* Embedded in its owner. Text comes to `text`, and a link's address too, in parentheses after its
 * label: in sight, a link can't pass for another. */
struct markup {
	void (*block)(struct markup *markup, MD_BLOCKTYPE type, const void *detail, bool opens);
	void (*style)(struct markup *markup, unsigned style, bool opens); /* one of enum style */
	void (*text)(struct markup *markup, struct span text);
	bool keeps_marks; /* for output that has no styles */
	bool in_table;
	size_t letters; /* that have come to `text` */
};

/* Whether a byte may start a style. */
bool markup_is_mark(char byte);
/* False if some text was left out, as are the extra cells of a row and unused link definitions. */
bool markup_parse(struct markup *markup, struct span text);

#endif
