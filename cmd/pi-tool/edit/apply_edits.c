#include "edit/apply_edits.h"

#include <stdlib.h>

#include "base/utf8.h"
#include "edit/lines.h"

/* A shorter newText may be in the file by chance. */
enum { TELLING_LEN_MIN = 12 };

/* The text at each tolerance, folded when first needed. */
struct haystacks {
	struct span text;
	struct folded folded[TOLERANCE_COUNT];
	size_t ready;
};

static size_t search(struct haystacks *haystacks, struct span needle, struct range *places)
{
	size_t count = 0;

	for (size_t i = 0; i < TOLERANCE_COUNT && !count; i++) {
		if (i == haystacks->ready)
			fold(&haystacks->folded[haystacks->ready++], haystacks->text,
			     (enum tolerance)i);
		count = fold_search(&haystacks->folded[i], needle, places);
	}
	return count;
}

static void add_line_numbers(struct buf *out, struct span text, const struct range *places,
			     size_t count)
{
	for (size_t i = 0; i < count && i < PLACES_MAX - 1; i++)
		buf_printf(out, "%s%zu", i ? ", " : "",
			   lines_count_newlines((struct span){ text.data, places[i].start }) + 1);
	buf_add_text(out, count == PLACES_MAX ? " and more" : "");
}

static void explain_absence(struct haystacks *haystacks, const struct edit *edit, struct buf *error)
{
	struct range places[PLACES_MAX];

	buf_add_text(error, "was not found; it must match the file, indentation included.");
	if (span_find(edit->old_text, span_of(UTF8_REPLACEMENT)))
		buf_add_text(error,
			     " U+FFFD stands for a byte that is not UTF-8; match the text on "
			     "one side of it.");
	if (edit->new_text.len >= TELLING_LEN_MIN &&
	    search(haystacks, edit->new_text, places) == 1) {
		buf_add_text(error, " newText is already at line ");
		add_line_numbers(error, haystacks->text, places, 1);
		buf_add_char(error, '.');
	}
	nearest_describe(error, haystacks->text, edit->old_text);
}

/* The edits are still in the order of the call. */
static bool follows_on(const struct edit *edit)
{
	for (const struct edit *earlier = edit - edit->index; earlier < edit; earlier++)
		if (span_find(earlier->new_text, edit->old_text))
			return true;
	return false;
}

static bool locate(struct haystacks *haystacks, struct edit *edit, struct buf *error)
{
	struct range places[PLACES_MAX];
	size_t count = edit->old_text.len ? search(haystacks, edit->old_text, places) : 0;

	if (count == 1) {
		edit->before = places[0];
		return true;
	}
	buf_printf(error, "edits.%zu.oldText ", edit->index);
	if (!edit->old_text.len) {
		buf_add_text(error,
			     "is empty. To add text, quote what is beside it, or use write.");
	} else if (count) {
		buf_add_text(error, "occurs more than once, at lines ");
		add_line_numbers(error, haystacks->text, places, count);
		buf_add_text(error, "; include more of the text around it.");
	} else if (follows_on(edit)) {
		buf_add_text(error,
			     "was not found: it is in an earlier edit's newText, but all edits "
			     "match the file as it was. Make the two one edit.");
	} else {
		explain_absence(haystacks, edit, error);
	}
	return false;
}

static int by_position(const void *left, const void *right)
{
	const struct edit *a = left, *b = right;

	return (a->before.start > b->before.start) - (a->before.start < b->before.start);
}

static bool locate_all(struct span text, struct edit *edits, size_t count, struct buf *error)
{
	struct haystacks haystacks = { .text = text };
	bool located = true;

	for (size_t i = 0; i < count && located; i++) {
		edits[i].index = i;
		located = locate(&haystacks, &edits[i], error);
	}
	for (size_t i = 0; i < haystacks.ready; i++)
		fold_release(&haystacks.folded[i]);
	if (!located)
		return false;
	qsort(edits, count, sizeof(*edits), by_position);
	for (size_t i = 1; i < count; i++) {
		if (edits[i].before.start < edits[i - 1].before.end) {
			buf_printf(error, "edits.%zu and edits.%zu overlap; make them one edit.",
				   edits[i - 1].index, edits[i].index);
			return false;
		}
	}
	return true;
}

/* Takes the first line off *text. Returns it without its ending, which is put in *ending. */
static struct span take_line(struct span *text, struct span *ending)
{
	struct span line = { text->data, lines_forward(*text, 0, 1) };
	size_t ending_len = 0;

	if (line.len && lines_at_start(line, line.len))
		ending_len = line.len > 1 && line.data[line.len - 2] == '\r' ? 2 : 1;
	*text = span_from(*text, line.len);
	*ending = span_from(line, line.len - ending_len);
	return (struct span){ line.data, line.len - ending_len };
}

/* The ending of the line that holds `at`, or of the one before if that has none. */
static struct span local_ending(struct span text, size_t at)
{
	size_t end = lines_forward(text, at, 1);

	end = lines_back(text, end, 0);
	return span_of(end > 1 && text.data[end - 2] == '\r' ? "\r\n" : "\n");
}

static bool same_first_line(struct span *a, struct span *b)
{
	struct span ending_a, ending_b;

	return span_equal(take_line(a, &ending_a), take_line(b, &ending_b)) && ending_a.len &&
	       ending_b.len;
}

/* The last line of a text and the ending before it. Empty if there is only one line. */
static struct span last_line(struct span text)
{
	size_t start = lines_back(text, text.len, 0);

	if (!start)
		return span_from(text, text.len);
	return span_from(text, start - (start > 1 && text.data[start - 2] == '\r' ? 2 : 1));
}

static bool same_last_line(struct span a, struct span b)
{
	return a.len && b.len &&
	       span_equal(span_from(a, lines_forward(a, 0, 1)),
			  span_from(b, lines_forward(b, 0, 1)));
}

/* Lines that an edit only quotes, to be unique, keep the file's bytes: their own endings, and
 * whatever a tolerant match overlooked. A match has as many lines as its old_text. */
static void spare_context(struct span text, struct edit *edit)
{
	struct span old_text = edit->old_text, new_text = edit->new_text;
	struct range *range = &edit->before;

	while (same_first_line(&old_text, &new_text)) {
		range->start = lines_forward(text, range->start, 1);
		edit->old_text = old_text;
		edit->new_text = new_text;
	}
	while (same_last_line(last_line(edit->old_text), last_line(edit->new_text))) {
		edit->old_text.len -= last_line(edit->old_text).len;
		edit->new_text.len -= last_line(edit->new_text).len;
		range->end -= last_line((struct span){ text.data + range->start,
						       range->end - range->start })
				      .len;
	}
}

/* Each new line ends as the line that it replaces did, and any more as the last of those. */
static void add_replacement(struct buf *after, struct span before, const struct edit *edit)
{
	struct span replaced = { before.data + edit->before.start,
				 edit->before.end - edit->before.start };
	struct span ending = local_ending(before, edit->before.start);

	for (struct span rest = edit->new_text; rest.len;) {
		struct span given, own;

		buf_add(after, take_line(&rest, &given));
		take_line(&replaced, &own);
		ending = own.len ? own : ending;
		if (given.len)
			buf_add(after, ending);
	}
}

bool apply_edits(struct span before, struct edit *edits, size_t count, struct buf *after,
		 struct buf *error)
{
	size_t copied = 0;

	if (!locate_all(before, edits, count, error))
		return false;
	for (struct edit *edit = edits; edit < edits + count; edit++) {
		spare_context(before, edit);
		buf_add(after, (struct span){ before.data + copied, edit->before.start - copied });
		edit->after.start = after->len;
		add_replacement(after, before, edit);
		edit->after.end = after->len;
		copied = edit->before.end;
	}
	buf_add(after, span_from(before, copied));
	if (!span_equal(before, buf_span(after)))
		return true;
	buf_add_text(error, "The edits change nothing.");
	return false;
}
