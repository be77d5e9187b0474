/* JSON as a model writes it. */
#include <ctype.h>

#include "json/json.h"
#include "json/scan.h"

static size_t escape_len(struct span text)
{
	uint32_t codepoint;

	if (text.len > 1 && text.data[1] && strchr("\"\\/bfnrt", text.data[1]))
		return 2;
	return scan_unicode_escape(text, &codepoint);
}

/* Copies a string whose opening quote was taken. Returns what follows it. */
static struct span copy_string(struct buf *out, struct span rest)
{
	while (rest.len && rest.data[0] != '"') {
		size_t len = rest.data[0] == '\\' ? escape_len(rest) : scan_plain_prefix(rest);

		if (!len && (unsigned char)rest.data[0] >= 0x80)
			len = 1;
		if (len)
			buf_add(out, (struct span){ rest.data, len });
		else
			json_add_escaped(out, (struct span){ rest.data, 1 });
		rest = span_from(rest, len ? len : 1);
	}
	if (rest.len)
		buf_add_char(out, '"');
	return span_from(rest, rest.len > 0);
}

/* White space between two words stays, lest "1 2" become a number. */
void json_add_mended(struct buf *out, struct span rest)
{
	while (rest.len) {
		unsigned char byte = (unsigned char)rest.data[0];

		rest = span_from(rest, 1);
		if (!isspace(byte))
			buf_add_char(out, (char)byte);
		else if (out->len && rest.len && isalnum((unsigned char)out->data[out->len - 1]) &&
			 isalnum((unsigned char)rest.data[0]))
			buf_add_char(out, ' ');
		if (byte == '"')
			rest = copy_string(out, rest);
	}
}
