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

uint32_t utf8_next(struct span *text)
{
	uint32_t codepoint;
	size_t len = utf8_decode(*text, &codepoint);

	*text = span_from(*text, len ? len : 1);
	return len ? codepoint : REPLACEMENT_CHARACTER;
}

void utf8_add_codepoint(struct buf *out, uint32_t codepoint)
{
	static const unsigned char lead[] = { 0x00, 0xc0, 0xe0, 0xf0 };
	int more = (codepoint >= 0x80) + (codepoint >= 0x800) + (codepoint >= 0x10000);

	buf_add_char(out, (char)(lead[more] | codepoint >> (6 * more)));
	while (more--)
		buf_add_char(out, (char)(0x80 | (codepoint >> (6 * more) & 0x3f)));
}

size_t utf8_first_bad_line(struct span text)
{
	size_t line = 1;

	for (size_t at = 0, len; at < text.len; at += len) {
		line += text.data[at] == '\n';
		if (!(len = utf8_char_len(span_from(text, at))))
			return line;
	}
	return 0;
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

bool utf8_misleads(uint32_t previous, uint32_t codepoint)
{
	/* Controls, line separators and Unicode's default ignorable characters, in order. */
	static const struct {
		uint32_t first, last;
		bool joins;
	} ranges[] = {
		{ 0x00, 0x08, false },       { 0x0b, 0x1f, false },
		{ 0x7f, 0x9f, false },       { 0xad, 0xad, false },
		{ 0x34f, 0x34f, true },      { 0x61c, 0x61c, false },
		{ 0x115f, 0x1160, false },   { 0x17b4, 0x17b5, false },
		{ 0x180b, 0x180f, true },    { 0x200b, 0x200b, false },
		{ 0x200c, 0x200d, true },    { 0x200e, 0x200f, false },
		{ 0x2028, 0x202e, false },   { 0x2060, 0x206f, false },
		{ 0x3164, 0x3164, false },   { 0xfe00, 0xfe0f, true },
		{ 0xfeff, 0xfeff, false },   { 0xffa0, 0xffa0, false },
		{ 0xfff0, 0xfffb, false },   { 0x1bca0, 0x1bca3, false },
		{ 0x1d173, 0x1d17a, false }, { 0xe0000, 0xe0fff, false },
	};

	for (size_t i = 0; i < COUNT_OF(ranges) && codepoint >= ranges[i].first; i++)
		if (codepoint <= ranges[i].last)
			return !ranges[i].joins || previous < 0x80;
	return false;
}

void utf8_add_printable(struct buf *out, struct span text)
{
	for (uint32_t previous = 0, codepoint; text.len; previous = codepoint) {
		codepoint = utf8_next(&text);
		if (codepoint < 0x80 && isspace((int)codepoint))
			buf_add_char(out, ' ');
		else if (utf8_misleads(previous, codepoint))
			buf_add_text(out, UTF8_REPLACEMENT);
		else
			utf8_add_codepoint(out, codepoint);
	}
}

void utf8_add_escaped(struct buf *out, struct span text)
{
	for (uint32_t previous = 0, codepoint; text.len; previous = codepoint) {
		codepoint = utf8_next(&text);
		if (!utf8_misleads(previous, codepoint))
			utf8_add_codepoint(out, codepoint);
		else if (codepoint > 0xffff)
			buf_printf(out, "\\u%04x\\u%04x", 0xd7c0 + (codepoint >> 10),
				   0xdc00 + (codepoint & 0x3ff));
		else if (codepoint != '\r' || !span_starts_with(text, "\n"))
			buf_printf(out, "\\u%04x", codepoint);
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
