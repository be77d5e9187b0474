#include "edit/fold.h"

#include <stdlib.h>
#include <utf8proc.h>

#include "base/alloc.h"
#include "base/utf8.h"

enum { DECOMPOSED_MAX = 18 }; /* U+FDFA */

static uint32_t plain_form(uint32_t codepoint)
{
	if (codepoint >= 0x2018 && codepoint <= 0x201b)
		return '\'';
	if (codepoint >= 0x201c && codepoint <= 0x201f)
		return '"';
	if ((codepoint >= 0x2010 && codepoint <= 0x2015) || codepoint == 0x2212)
		return '-';
	return codepoint;
}

/* Decomposing makes the same texts equal as NFKC does, and works a character at a time. */
static void add_plain(struct buf *out, struct span character)
{
	utf8proc_int32_t codepoint, parts[DECOMPOSED_MAX];

	utf8proc_iterate((const utf8proc_uint8_t *)character.data, (utf8proc_ssize_t)character.len,
			 &codepoint);
	utf8proc_ssize_t count = utf8proc_decompose_char(
		codepoint, parts, DECOMPOSED_MAX, UTF8PROC_COMPAT | UTF8PROC_DECOMPOSE, NULL);
	for (utf8proc_ssize_t i = 0; i < count && i < DECOMPOSED_MAX; i++)
		utf8_add_codepoint(out, plain_form((uint32_t)parts[i]));
}

static void add_fold(struct folded *folded, size_t start, struct range original)
{
	folded->folds = xgrow(folded->folds, folded->fold_count, sizeof(*folded->folds));
	folded->folds[folded->fold_count++] =
		(struct fold){ { start, folded->text.len }, original };
}

/* Folds the character at `at`, and returns its length. */
static size_t fold_character(struct folded *folded, struct span original, size_t at)
{
	struct span rest = span_from(original, at);
	size_t len = folded->tolerance == FOLD_LOOKS ? utf8_char_len(rest) : 1;
	size_t start = folded->text.len;

	if (rest.data[0] == '\r' && span_starts_with(rest, "\r\n")) {
		buf_add_char(&folded->text, '\n');
		len = 2;
	} else if (len > 1) {
		add_plain(&folded->text, (struct span){ rest.data, len });
	} else {
		buf_add_char(&folded->text, rest.data[0]);
		return 1;
	}
	if (!span_equal(span_from(buf_span(&folded->text), start), (struct span){ rest.data, len }))
		add_fold(folded, start, (struct range){ at, at + len });
	return len;
}

static bool ends_in_blank(struct span text)
{
	return text.len && (text.data[text.len - 1] == ' ' || text.data[text.len - 1] == '\t');
}

void fold(struct folded *folded, struct span original, enum tolerance tolerance)
{
	/* Just past the last character that was not blank. */
	struct {
		size_t at, len, fold_count;
	} solid = { 0 };

	*folded = (struct folded){ .tolerance = tolerance };
	for (size_t at = 0; at < original.len;) {
		struct span rest = span_from(original, at);

		if (tolerance == FOLD_LOOKS && solid.at < at &&
		    (rest.data[0] == '\n' || span_starts_with(rest, "\r\n"))) {
			buf_set_len(&folded->text, solid.len);
			folded->fold_count = solid.fold_count;
			add_fold(folded, solid.len, (struct range){ solid.at, at });
		}
		at += fold_character(folded, original, at);
		if (!ends_in_blank(buf_span(&folded->text))) {
			solid.at = at;
			solid.len = folded->text.len;
			solid.fold_count = folded->fold_count;
		}
	}
}

/* False if `at` is inside what one character became. Blanks that were dropped right there are left
 * outside the match, at either end. */
static bool unfold(const struct folded *folded, size_t at, bool is_start, size_t *original)
{
	size_t low = 0, high = folded->fold_count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		struct range here = folded->folds[middle].here;

		if (here.start < at || (is_start && here.end == at))
			low = middle + 1;
		else
			high = middle;
	}
	const struct fold *before = low ? &folded->folds[low - 1] : &(struct fold){ 0 };
	*original = before->original.end + at - before->here.end;
	return at >= before->here.end;
}

/* Blanks at the end of a needle match themselves, or the end of a line that lacks them. */
static bool take_blanks(struct span text, struct span blanks, size_t *end)
{
	struct span rest = span_from(text, *end);

	if (rest.len >= blanks.len && span_equal((struct span){ rest.data, blanks.len }, blanks)) {
		*end += blanks.len;
		return true;
	}
	return !rest.len || rest.data[0] == '\n';
}

size_t fold_search(const struct folded *haystack, struct span needle,
		   struct range found[PLACES_MAX])
{
	struct span text = buf_span(&haystack->text);
	struct folded folded;
	size_t count = 0;

	fold(&folded, needle, haystack->tolerance);
	struct span core = buf_span(&folded.text);
	while (haystack->tolerance == FOLD_LOOKS && ends_in_blank(core))
		core.len--;
	struct span blanks = span_from(buf_span(&folded.text), core.len);

	for (size_t at = 0; core.len && count < PLACES_MAX; at++) {
		const char *hit = span_find(span_from(text, at), core);
		struct range match;

		if (!hit)
			break;
		at = (size_t)(hit - text.data);
		size_t end = at + core.len;
		if (take_blanks(text, blanks, &end) && unfold(haystack, at, true, &match.start) &&
		    unfold(haystack, end, false, &match.end))
			found[count++] = match;
	}
	fold_release(&folded);
	return count;
}

void fold_release(struct folded *folded)
{
	buf_release(&folded->text);
	free(folded->folds);
}
