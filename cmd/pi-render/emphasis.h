/* Markdown's marks within a line: emphasis, code, links and backslashes. */
#ifndef PI_RENDER_EMPHASIS_H
#define PI_RENDER_EMPHASIS_H

#include "page.h"

static inline bool emphasis_is_mark(char byte)
{
	return byte == '*' || byte == '_' || byte == '~' || byte == '`' || byte == '[' ||
	       byte == '\\';
}

/* Puts the mark that starts `line` with what it encloses, or as plain text if nothing closes it,
 * and returns how many bytes that took. `previous` stood before it. If the line is `unfinished`,
 * an open mark is taken to reach its end. */
size_t emphasis_put(struct page *page, unsigned style, char previous, struct span line,
		    bool unfinished);

#endif
