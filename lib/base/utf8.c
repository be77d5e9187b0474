#include "base/utf8.h"

#include <ctype.h>

static bool is_continuation(char byte)
{
	return ((unsigned char)byte & 0xc0) == 0x80;
}

size_t utf8_char_len(struct span text)
{
	const unsigned char *byte = (const unsigned char *)text.data;

	if (byte[0] < 0x80)
		return 1;
	size_t len = byte[0] < 0xe0 ? 2 : byte[0] < 0xf0 ? 3 : 4;
	if (byte[0] < 0xc2 || byte[0] > 0xf4 || text.len < len)
		return 0;
	for (size_t i = 1; i < len; i++)
		if (!is_continuation(text.data[i]))
			return 0;
	bool overlong = (byte[0] == 0xe0 && byte[1] < 0xa0) || (byte[0] == 0xf0 && byte[1] < 0x90);
	bool surrogate = byte[0] == 0xed && byte[1] >= 0xa0;
	bool past_unicode = byte[0] == 0xf4 && byte[1] >= 0x90;
	return overlong || surrogate || past_unicode ? 0 : len;
}

size_t utf8_decode(struct span text, uint32_t *codepoint)
{
	size_t len = utf8_char_len(text);

	*codepoint = (unsigned char)text.data[0] & (0xffU >> len);
	for (size_t i = 1; i < len; i++)
		*codepoint = *codepoint << 6 | ((unsigned char)text.data[i] & 0x3f);
	return len;
}

void utf8_add_codepoint(struct buf *out, uint32_t codepoint)
{
	static const unsigned char lead[] = { 0x00, 0xc0, 0xe0, 0xf0 };
	int more = (codepoint >= 0x80) + (codepoint >= 0x800) + (codepoint >= 0x10000);

	buf_add_char(out, (char)(lead[more] | codepoint >> (6 * more)));
	while (more--)
		buf_add_char(out, (char)(0x80 | (codepoint >> (6 * more) & 0x3f)));
}

void utf8_add_repaired(struct buf *out, struct span text)
{
	size_t valid = 0;

	while (valid < text.len) {
		size_t len = utf8_char_len(span_from(text, valid));
		valid += len;
		if (!len) {
			buf_add(out, (struct span){ text.data, valid });
			buf_add_text(out, UTF8_REPLACEMENT);
			text = span_from(text, valid + 1);
			valid = 0;
		}
	}
	buf_add(out, text);
}

void utf8_add_printable(struct buf *out, struct span text)
{
	while (text.len) {
		const unsigned char *byte = (const unsigned char *)text.data;
		size_t len = utf8_char_len(text);

		if (len == 1 && isspace(byte[0]))
			buf_add_char(out, ' ');
		else if (!len || iscntrl(byte[0]) || (byte[0] == 0xc2 && byte[1] < 0xa0))
			buf_add_text(out, UTF8_REPLACEMENT);
		else
			buf_add(out, (struct span){ text.data, len });
		text = span_from(text, len ? len : 1);
	}
}

struct span utf8_head(struct span text, size_t limit)
{
	if (text.len <= limit)
		return text;
	for (int i = 0; i < 3 && limit && is_continuation(text.data[limit]); i++)
		limit--;
	return (struct span){ text.data, limit };
}

struct span utf8_tail(struct span text, size_t limit)
{
	if (text.len <= limit)
		return text;
	text = span_from(text, text.len - limit);
	for (int i = 0; i < 3 && text.len && is_continuation(text.data[0]); i++)
		text = span_from(text, 1);
	return text;
}

struct span utf8_skip_bom(struct span text)
{
	return span_starts_with(text, "\xef\xbb\xbf") ? span_from(text, 3) : text;
}
