/* Outside text on a page. Whatever it holds, it stays text: no link, image or tag comes of it. */
#ifndef PI_RENDER_HTML_TEXT_H
#define PI_RENDER_HTML_TEXT_H

#include "base/buf.h"

void html_add_text(struct buf *out, struct span text);
void html_add_markdown(struct buf *out, struct span text);

#endif
