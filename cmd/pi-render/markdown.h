/* Light Markdown, as it streams. The result does not depend on where the text was cut. On a page
 * without colour the marks stay, since nothing else could show them. */
#ifndef PI_RENDER_MARKDOWN_H
#define PI_RENDER_MARKDOWN_H

#include "page.h"

/* Starts as { 0 }, but for `style`. */
struct markdown {
	unsigned style;       /* added to all of the text */
	struct buf undecided; /* its meaning depends on what follows */
	bool in_line;
	bool literal; /* the rest of this line has no marks */
	unsigned line_style;
	char previous;
	char fence; /* ` or ~ in a code block, which fence_len of them close */
	size_t fence_len;
	size_t table_len; /* of `undecided`, known to be rows of a table */
};

void markdown_add(struct markdown *markdown, struct page *page, struct span text);
/* Puts the undecided text on a draft, as it will most likely look. */
void markdown_preview(const struct markdown *markdown, struct page *draft);
/* Puts all that is left, and makes *markdown { 0 } again. */
void markdown_end(struct markdown *markdown, struct page *page);

#endif
