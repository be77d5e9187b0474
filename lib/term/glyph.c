#include "term/glyph.h"

#include <ctype.h>
#include <utf8proc.h>

#include "base/utf8.h"

enum { DELETE = 0x7f, CONTROL_PICTURES = 0x2400, DELETE_PICTURE = 0x2421 };

struct glyph glyph_after(uint32_t previous, struct span *text)
{
	uint32_t codepoint = utf8_next(text);

	if (utf8_misleads(previous, codepoint))
		codepoint = codepoint < ' '       ? CONTROL_PICTURES + codepoint
			    : codepoint == DELETE ? DELETE_PICTURE
						  : REPLACEMENT_CHARACTER;
	return (struct glyph){ codepoint,
			       codepoint < DELETE ? 1 : utf8proc_charwidth((int32_t)codepoint) };
}

struct glyph glyph_next(struct span *text)
{
	return glyph_after(REPLACEMENT_CHARACTER, text);
}

size_t glyph_style_len(struct span text)
{
	size_t len = 2;

	if (text.len <= len || text.data[0] != '\033' || text.data[1] != '[')
		return 0;
	while (len < text.len && (isdigit((unsigned char)text.data[len]) || text.data[len] == ';'))
		len++;
	/* Compilers and grep follow each colour with "erase to the end of the line". */
	return len < text.len && (text.data[len] == 'm' || text.data[len] == 'K') ? len + 1 : 0;
}

void glyph_add_unstyled(struct buf *out, struct span text)
{
	while (text.len) {
		size_t style = glyph_style_len(text);

		if (!style)
			buf_add_char(out, text.data[0]);
		text = span_from(text, style ? style : 1);
	}
}

size_t glyph_measure(struct span line)
{
	size_t width = 0;

	while (line.len)
		width += (size_t)glyph_next(&line).width;
	return width;
}
