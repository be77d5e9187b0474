#include "base/near.h"

#include <ctype.h>

enum { TYPED_MAX = 100, SUGGESTIONS_MAX = 3, EDITS_MAX = 3, LETTERS_FOR_AN_EDIT = 4 };

static size_t least(size_t a, size_t b)
{
	return a < b ? a : b;
}

static bool is_same(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* The fewest letters to add, drop, change or swap so that typed is a part of name. */
static size_t edits_between(struct span typed, const char *name)
{
	size_t rows[3][TYPED_MAX + 1] = { 0 }, best = typed.len;

	for (size_t i = 0; i <= typed.len; i++)
		rows[0][i] = i;
	for (size_t at = 0; name[at]; at++) {
		const size_t *older = rows[(at + 2) % 3], *last = rows[at % 3];
		size_t *row = rows[(at + 1) % 3];

		for (size_t i = 1; i <= typed.len; i++) {
			row[i] = least(last[i - 1] + !is_same(typed.data[i - 1], name[at]),
				       least(last[i], row[i - 1]) + 1);
			if (at && i > 1 && is_same(typed.data[i - 2], name[at]) &&
			    is_same(typed.data[i - 1], name[at - 1]))
				row[i] = least(row[i], older[i - 2] + 1);
		}
		best = least(best, row[typed.len]);
	}
	return best;
}

/* With a slip, three letters are a part of too many long names. */
static size_t edits_allowed(struct span typed, const char *name)
{
	if (typed.len == LETTERS_FOR_AN_EDIT - 1)
		return strlen(name) <= LETTERS_FOR_AN_EDIT;
	return least(typed.len / LETTERS_FOR_AN_EDIT, EDITS_MAX);
}

bool near_suggest(struct buf *out, const char *typed, const struct list *names)
{
	struct span text = span_of(typed);
	const char *best[SUGGESTIONS_MAX];
	size_t count = 0, fewest = SIZE_MAX;

	for (size_t i = 0; text.len && text.len <= TYPED_MAX && i < names->count; i++) {
		size_t edits = edits_between(text, names->items[i]);

		if (edits > least(fewest, edits_allowed(text, names->items[i])))
			continue;
		count = edits < fewest ? 0 : count;
		fewest = edits;
		if (count < SUGGESTIONS_MAX)
			best[count++] = names->items[i];
	}
	for (size_t i = 0; i < count; i++) {
		buf_add_text(out, !i ? "; did you mean " : i + 1 < count ? ", " : " or ");
		buf_printf(out, "%s%s", best[i], i + 1 < count ? "" : "?");
	}
	return count;
}
