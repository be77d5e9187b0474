#include "stream/arguments.h"

#include <ctype.h>

#include "base/utf8.h"
#include "json/json.h"
#include "json/scan.h"

/* How deep the records that will carry the arguments are. */
enum { ENVELOPE_DEPTH = 16, QUOTATION_MAX = 80 };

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
static void compact(struct buf *out, struct span rest)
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

static bool is_object(const struct buf *text)
{
	return buf_text(text)[0] == '{' && scan_is_valid_within(buf_span(text), ENVELOPE_DEPTH);
}

bool arguments_settle(struct buf *text, struct buf *error)
{
	struct buf compacted = { 0 };

	compact(&compacted, buf_span(text));
	if (is_object(&compacted)) {
		buf_release(text);
		*text = compacted;
		return true;
	}
	buf_clear(text);
	json_add_repaired(text, buf_span(&compacted));
	bool is_nothing = !text->len || span_is(buf_span(text), "null");
	bool ok = is_nothing || is_object(text);
	if (!ok) {
		struct span end = utf8_tail(buf_span(text), QUOTATION_MAX);
		buf_printf(error, "The arguments are not one complete JSON object. They end: %.*s",
			   (int)end.len, end.data);
	}
	if (is_nothing || !ok) {
		buf_clear(text);
		buf_add_text(text, "{}");
	}
	buf_release(&compacted);
	return ok;
}

void arguments_rename(struct buf *text, const json_t *names)
{
	struct buf renamed = { 0 };

	if (!json_object_size(names))
		return;
	for (struct span rest = buf_span(text), token; rest.len;
	     rest = span_from(rest, token.len)) {
		token = (struct span){ rest.data, rest.data[0] == '"' ? scan_string_len(rest) : 1 };
		bool is_name = token.len > 1 && scan_type(span_from(rest, token.len)) == ':';
		json_t *real =
			is_name ? json_object_getn(names, token.data + 1, token.len - 2) : NULL;

		if (real)
			json_add(&renamed, real);
		else
			buf_add(&renamed, token);
	}
	buf_release(text);
	*text = renamed;
}
