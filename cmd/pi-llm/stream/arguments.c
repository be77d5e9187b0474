#include "stream/arguments.h"

#include "base/utf8.h"
#include "json/json.h"
#include "json/scan.h"

/* How deep the records that will carry the arguments are. */
enum { ENVELOPE_DEPTH = 16, QUOTATION_MAX = 80 };

static bool is_object(const struct buf *text)
{
	return buf_text(text)[0] == '{' && scan_is_valid_within(buf_span(text), ENVELOPE_DEPTH);
}

/* Leaves *text alone unless that yields one object. */
static void unwrap(struct buf *text)
{
	struct span whole = buf_span(text), half = { whole.data, whole.len / 2 };
	struct buf inner = { 0 }, object = { 0 };

	if (scan_type(whole) == '"' && scan_is_valid(whole))
		scan_add_string(&inner, whole);
	else if (span_starts_with(whole, "{}"))
		buf_add(&inner, span_from(whole, 2));
	else if (whole.len > 2 && span_is(span_from(whole, whole.len - 2), "{}"))
		buf_add(&inner, (struct span){ whole.data, whole.len - 2 });
	else if (span_equal(half, span_from(whole, half.len)))
		buf_add(&inner, half);
	json_add_mended(&object, buf_span(&inner));
	if (is_object(&object)) {
		buf_clear(text);
		buf_add(text, buf_span(&object));
	}
	buf_release(&inner);
	buf_release(&object);
}

bool arguments_settle(struct buf *text, struct buf *error)
{
	struct buf compacted = { 0 };

	json_add_mended(&compacted, buf_span(text));
	if (is_object(&compacted)) {
		buf_release(text);
		*text = compacted;
		return true;
	}
	buf_clear(text);
	json_add_repaired(text, buf_span(&compacted));
	if (text->len && !is_object(text))
		unwrap(text);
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
