/* --html: a conversation as one page that needs nothing else. */
#ifndef PI_RENDER_HTML_H
#define PI_RENDER_HTML_H

#include "json/json.h"

void html_write(json_t *messages, bool hides_thinking, struct buf *out);

/* Outside text on a page. Whatever it holds, it stays text: no link, image or tag comes of it. */
void html_add_text(struct buf *out, struct span text);
void html_add_markdown(struct buf *out, struct span text);

#endif
