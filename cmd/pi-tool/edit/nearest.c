/* What to tell a model whose oldText is not in the file. */
#include "edit/apply_edits.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/utf8.h"
#include "edit/lines.h"
#include "json/json.h"

enum {
	RUN_LEN = 4,
	HASH_BITS = 20,
	LIKENESS_MIN_PERCENT = 40,
	QUOTE_MAX = 3000,
	LINE_QUOTE_MAX = 200
};

static struct buf without_space(struct span text)
{
	struct buf solid = { 0 };

	for (size_t i = 0; i < text.len; i++)
		if (!isspace((unsigned char)text.data[i]))
			buf_add_char(&solid, text.data[i]);
	return solid;
}

static size_t hash_run(const char *bytes)
{
	uint32_t run;

	memcpy(&run, bytes, RUN_LEN);
	return (run * 2654435761U) >> (32 - HASH_BITS);
}

/* The stretch of text that has most of wanted's runs of four bytes; empty if it has too few. */
static struct range most_alike(struct span text, struct span wanted)
{
	const char *same = span_find(text, wanted);
	size_t runs = wanted.len - RUN_LEN + 1, shared = 0, best = 0, best_end = 0;

	if (same)
		return (struct range){ (size_t)(same - text.data),
				       (size_t)(same - text.data) + wanted.len };
	if (wanted.len < RUN_LEN)
		return (struct range){ 0 };
	int *lacking = xcalloc((size_t)1 << HASH_BITS, sizeof(int));
	for (size_t at = 0; at < runs; at++)
		lacking[hash_run(wanted.data + at)]++;
	for (size_t at = 0; at + RUN_LEN <= text.len; at++) {
		if (at >= runs)
			shared -= ++lacking[hash_run(text.data + at - runs)] > 0;
		shared += lacking[hash_run(text.data + at)]-- > 0;
		if (shared > best) {
			best = shared;
			best_end = at + RUN_LEN;
		}
	}
	free(lacking);
	bool one_byte_differs = best && runs - best <= RUN_LEN;
	if (best * 100 < runs * LIKENESS_MIN_PERCENT && !one_byte_differs)
		return (struct range){ 0 };
	/* Where the ends differ, the stretch may lie that much further on. */
	return (struct range){ best_end > wanted.len ? best_end - wanted.len : 0,
			       best_end + runs - best };
}

/* The offset of the byte that has `count` bytes before it that are no space, or the end. */
static size_t solid_offset(struct span text, size_t count)
{
	size_t at = 0;

	while (at < text.len && (isspace((unsigned char)text.data[at]) || count--))
		at++;
	return at;
}

static bool holds(struct span text, struct span part)
{
	return !part.len || span_find(text, part);
}

/* Quoted, so that a tab shows. */
static void add_missing_line(struct buf *out, struct span near, struct span wanted)
{
	struct span line;

	for (size_t number = 1; span_next_line(&wanted, &line); number++) {
		line.len -= line.len && line.data[line.len - 1] == '\r';
		if (holds(near, line))
			continue;
		buf_printf(out, "\nLine %zu of oldText is not among them: ", number);
		json_add_string(out, utf8_head(line, LINE_QUOTE_MAX));
		return;
	}
}

static void quote(struct buf *out, struct span text, struct range found, struct span wanted,
		  bool is_same)
{
	size_t start = lines_back(text, found.start, 0), end = lines_forward(text, found.end, 1);
	size_t first = lines_count_newlines((struct span){ text.data, start }) + 1;

	if (found.start - start > LINE_QUOTE_MAX)
		start = found.start;
	struct span near = { text.data + start, end - start }, shown = utf8_head(near, QUOTE_MAX);
	buf_printf(out, " The nearest text is in lines %zu-%zu", first,
		   first + lines_count(near) - 1);
	buf_add_text(
		out,
		is_same ? ", and differs only in white space (indentation, tabs or line breaks):\n"
			: ":\n");
	buf_add(out, shown);
	buf_add_text(out, shown.len < near.len ? "... [cut]\n" : "");
	if (shown.len == near.len)
		add_missing_line(out, near, wanted);
}

void nearest_describe(struct buf *out, struct span text, struct span wanted)
{
	struct buf solid_text = without_space(text), solid_wanted = without_space(wanted);
	struct range found = { 0 };

	if (solid_wanted.len)
		found = most_alike(buf_span(&solid_text), buf_span(&solid_wanted));
	if (found.end)
		quote(out, text,
		      (struct range){ solid_offset(text, found.start),
				      solid_offset(text, found.end - 1) },
		      wanted, holds(buf_span(&solid_text), buf_span(&solid_wanted)));
	else
		buf_add_text(out, " Nothing like it is there; read the file again.");
	buf_release(&solid_text);
	buf_release(&solid_wanted);
}
