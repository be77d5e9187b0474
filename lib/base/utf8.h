/* Text that may not be valid UTF-8, and may not be safe to show. */
#ifndef PI_UTF8_H
#define PI_UTF8_H

#include <stdint.h>

#include "base/buf.h"

#define UTF8_REPLACEMENT "\xef\xbf\xbd"
enum { REPLACEMENT_CHARACTER = 0xfffd };

/* The length of the valid character at the start of text (not empty), or 0. */
size_t utf8_char_len(struct span text);
/* The same, and gives its code point. */
size_t utf8_decode(struct span text, uint32_t *codepoint);
/* Takes the first character off text (not empty). An invalid byte gives U+FFFD. */
uint32_t utf8_next(struct span *text);
void utf8_add_codepoint(struct buf *out, uint32_t codepoint);
/* The number of the first line that has an invalid byte, or 0. */
size_t utf8_first_bad_line(struct span text);
/* Each invalid byte becomes U+FFFD. */
void utf8_add_repaired(struct buf *out, struct span text);
/* Whether a character is unsafe to print: a control character, one that reorders a line, or an
 * invisible one. Emoji and some scripts need joiners and variation selectors, so those are unsafe
 * only after an ASCII character. */
bool utf8_misleads(uint32_t previous, uint32_t codepoint);
/* One line for a terminal: white space becomes a space, and a misleading character U+FFFD. */
void utf8_add_printable(struct buf *out, struct span text);
/* Lines for a terminal: a misleading character becomes \uXXXX, so JSON keeps its meaning. */
void utf8_add_escaped(struct buf *out, struct span text);
/* At most `limit` bytes from the start or the end, cut between characters. */
struct span utf8_head(struct span text, size_t limit);
struct span utf8_tail(struct span text, size_t limit);
struct span utf8_skip_bom(struct span text);

#endif
