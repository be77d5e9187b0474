/* A strict reader of unified diffs, to hold the edit tool's diff to what it did. */
#ifndef PI_TESTS_APPLY_DIFF_H
#define PI_TESTS_APPLY_DIFF_H

#include <stdlib.h>

#include "edit/apply_edits.h"
#include "edit/lines.h"

/* Reads "-12,3" or "+12,3", and returns how many lines come before the range. */
static inline size_t read_range(const char *text, size_t *count)
{
	char *comma;
	size_t first = strtoul(text + 1, &comma, 10);

	*count = strtoul(comma + 1, NULL, 10);
	return first - (*count > 0);
}

static inline bool apply_hunk(struct span *diff, struct span before, size_t *at, struct buf *out)
{
	size_t old_count, new_count;
	struct span line;

	span_next_line(diff, &line);
	size_t start = lines_forward(before, 0, read_range(line.data + 3, &old_count));
	size_t new_lines_before = read_range(strchr(line.data, '+'), &new_count);
	if (start < *at)
		return false;
	buf_add(out, (struct span){ before.data + *at, start - *at });
	bool sound = lines_count(buf_span(out)) == new_lines_before;

	for (*at = start; (old_count || new_count) && span_next_line(diff, &line);) {
		struct span text = { line.data + 1, line.len - span_starts_with(*diff, "\\") };
		size_t end = lines_forward(before, *at, 1);

		if (line.data[0] != '+') {
			sound &= span_equal(text, (struct span){ before.data + *at, end - *at });
			*at = end;
			old_count--;
		}
		if (line.data[0] != '-') {
			buf_add(out, text);
			new_count--;
		}
		if (span_starts_with(*diff, "\\"))
			span_next_line(diff, &line);
	}
	return sound && !old_count && !new_count;
}

static inline bool diff_applies(struct span before, struct span after, const struct edit *edits,
				size_t count)
{
	struct buf diff = { 0 }, patched = { 0 };
	bool sound = true;
	size_t at = 0;

	diff_add_hunks(&diff, before, after, edits, count);
	for (struct span rest = buf_span(&diff); sound && rest.len;)
		sound = span_starts_with(rest, "@@ -") && apply_hunk(&rest, before, &at, &patched);
	buf_add(&patched, span_from(before, at));
	sound &= span_equal(buf_span(&patched), after);
	buf_release(&diff);
	buf_release(&patched);
	return sound;
}

#endif
