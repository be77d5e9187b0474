/* Characters as a terminal shows them. Links utf8proc. */
#ifndef PI_GLYPH_H
#define PI_GLYPH_H

#include <stdint.h>

#include "base/buf.h"

struct glyph {
	uint32_t codepoint;
	int width; /* in columns */
};

/* Takes the first character off any text, which is not empty. One that utf8_misleads() becomes a
 * visible sign, as ␛ for ESC. */
struct glyph glyph_after(uint32_t previous, struct span *text);
/* The same, for measuring: a joiner is taken to be in its place. */
struct glyph glyph_next(struct span *text);
/* The length of the colour or style sequence at the start of text, or 0. */
size_t glyph_style_len(struct span text);
/* Appends text without those sequences. */
void glyph_add_unstyled(struct buf *out, struct span text);
/* The columns that a line takes. */
size_t glyph_measure(struct span line);

#endif
