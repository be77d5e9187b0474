/* Parsed Markdown on a page: the styles within a line, and tables. */
#ifndef PI_RENDER_STYLED_H
#define PI_RENDER_STYLED_H

#include "page.h"

/* Puts the rest of a line, before which stood `previous`. If it is `unfinished`, open code or bold
 * text is taken to reach its end. */
void styled_put_line(struct page *page, unsigned style, char previous, struct span line,
		     bool unfinished);
/* Puts lines as an aligned table within the page's width. False, with nothing put, if they are
 * no table, or it has too many columns to fit. */
bool styled_put_table(struct page *page, unsigned style, struct span lines);

#endif
