#include "term/glyph.h"

#include <ctype.h>
#include <utf8proc.h>

enum { DELETE = 0x7f, CONTROL_PICTURES = 0x2400, DELETE_PICTURE = 0x2421, REPLACEMENT = 0xfffd };

static bool sets_direction(int32_t codepoint)
{
	return (codepoint >= 0x202a && codepoint <= 0x202e) ||
	       (codepoint >= 0x2066 && codepoint <= 0x2069);
}

static uint32_t harmless_ascii(unsigned char byte)
{
	if (byte == DELETE)
		return DELETE_PICTURE;
	return byte >= ' ' || byte == '\t' || byte == '\n' ? byte : CONTROL_PICTURES + byte;
}

struct glyph glyph_next(struct span *text)
{
	const unsigned char *bytes = (const unsigned char *)text->data;
	int32_t codepoint;

	if (bytes[0] <= DELETE) {
		*text = span_from(*text, 1);
		return (struct glyph){ harmless_ascii(bytes[0]), 1 };
	}
	utf8proc_ssize_t len = utf8proc_iterate(bytes, (utf8proc_ssize_t)text->len, &codepoint);
	*text = span_from(*text, len > 0 ? (size_t)len : 1);
	if (len <= 0 || codepoint < 0xa0 || sets_direction(codepoint))
		codepoint = REPLACEMENT;
	return (struct glyph){ (uint32_t)codepoint, utf8proc_charwidth(codepoint) };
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
