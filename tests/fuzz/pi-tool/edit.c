/* The input is a file, then pairs of old and new text, with '|' between them. */
#include <stdint.h>

#include "tests/unit/pi-tool/apply_diff.h"

enum { EDITS_MAX = 8 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct span take_field(struct span *rest)
{
	const char *bar = memchr(rest->data, '|', rest->len);
	struct span field = { rest->data, bar ? (size_t)(bar - rest->data) : rest->len };

	*rest = span_from(*rest, field.len + (bar != NULL));
	return field;
}

static bool gaps_are_kept(struct span before, struct span after, const struct edit *edits,
			  size_t count)
{
	size_t old_at = 0, new_at = 0;

	for (const struct edit *edit = edits; edit < edits + count; edit++) {
		if (edit->before.end < edit->before.start ||
		    !span_equal((struct span){ before.data + old_at, edit->before.start - old_at },
				(struct span){ after.data + new_at, edit->after.start - new_at }))
			return false;
		old_at = edit->before.end;
		new_at = edit->after.end;
	}
	return span_equal(span_from(before, old_at), span_from(after, new_at));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span rest = { size ? (const char *)data : "", size };
	struct span before = take_field(&rest);
	struct buf after = { 0 }, error = { 0 };
	struct edit edits[EDITS_MAX];
	size_t count = 0;

	for (; count < EDITS_MAX && rest.len; count++) {
		edits[count].old_text = take_field(&rest);
		edits[count].new_text = take_field(&rest);
	}
	if (apply_edits(before, edits, count, &after, &error)
		    ? !gaps_are_kept(before, buf_span(&after), edits, count) ||
			      !diff_applies(before, buf_span(&after), edits, count)
		    : !error.len)
		abort();
	buf_release(&after);
	buf_release(&error);
	return 0;
}
