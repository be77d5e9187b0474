/* Text that may not be valid UTF-8, and may not be safe to show. */
#ifndef PI_UTF8_H
#define PI_UTF8_H

#include <stdint.h>

#include "base/buf.h"

#define UTF8_REPLACEMENT "\xef\xbf\xbd"

/* The length of the valid character at the start of text (not empty), or 0. */
size_t utf8_char_len(struct span text);
/* The same, and gives its code point. */
size_t utf8_decode(struct span text, uint32_t *codepoint);
void utf8_add_codepoint(struct buf *out, uint32_t codepoint);
/* Each invalid byte becomes U+FFFD. */
void utf8_add_repaired(struct buf *out, struct span text);
/* One line for a terminal: white space becomes a space, any other control character U+FFFD. */
void utf8_add_printable(struct buf *out, struct span text);
/* At most `limit` bytes from the start or the end, cut between characters. */
struct span utf8_head(struct span text, size_t limit);
struct span utf8_tail(struct span text, size_t limit);
struct span utf8_skip_bom(struct span text);

#endif
