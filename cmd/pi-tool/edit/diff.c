/* The edits say where the texts differ, so there is nothing to search for. */
#include "edit/apply_edits.h"

#include "edit/lines.h"

enum { CONTEXT_LINES = 3 };

struct diff {
	struct span before, after;
	const struct edit *next, *end;
};

/* Whole lines that were replaced. */
struct block {
	struct range before, after;
};

static struct span part(struct span text, size_t start, size_t end)
{
	return (struct span){ text.data + start, end - start };
}

static bool ends_lines(const struct diff *diff, const struct block *block)
{
	return lines_at_start(diff->before, block->before.end) &&
	       lines_at_start(diff->after, block->after.end);
}

/* Widens the next edit to whole lines, taking in the edits that share them. */
static struct block take_block(struct diff *diff)
{
	struct block block = { diff->next->before, diff->next->after };
	size_t column = block.before.start - lines_back(diff->before, block.before.start, 0);

	block.before.start -= column;
	block.after.start -= column;
	do {
		block.before.end = diff->next->before.end;
		block.after.end = diff->next->after.end;
		size_t limit =
			++diff->next < diff->end ? diff->next->before.start : diff->before.len;
		for (; block.before.end < limit && !ends_lines(diff, &block); block.before.end++)
			block.after.end++;
	} while (diff->next < diff->end && !ends_lines(diff, &block));
	return block;
}

/* Drops the lines that both sides start with. */
static void trim(const struct diff *diff, struct block *block)
{
	while (block->before.start < block->before.end && block->after.start < block->after.end) {
		size_t old_end = lines_forward(diff->before, block->before.start, 1);
		size_t new_end = lines_forward(diff->after, block->after.start, 1);

		if (!span_equal(part(diff->before, block->before.start, old_end),
				part(diff->after, block->after.start, new_end)))
			return;
		block->before.start = old_end;
		block->after.start = new_end;
	}
}

static bool next_block(struct diff *diff, struct block *block)
{
	while (diff->next < diff->end) {
		*block = take_block(diff);
		trim(diff, block);
		if (block->before.start < block->before.end ||
		    block->after.start < block->after.end)
			return true;
	}
	return false;
}

static void add_lines(struct buf *out, char mark, struct span lines)
{
	bool unfinished = !lines_at_start(lines, lines.len);
	struct span line;

	while (span_next_line(&lines, &line)) {
		buf_add_char(out, mark);
		buf_add(out, line);
		buf_add_char(out, '\n');
	}
	if (unfinished)
		buf_add_text(out, "\\ No newline at end of file\n");
}

static void add_range(struct buf *out, char mark, struct span text, size_t start, size_t end)
{
	size_t count = lines_count(part(text, start, end));

	buf_printf(out, " %c%zu,%zu", mark, lines_count(part(text, 0, start)) + (count > 0), count);
}

/* Adds *block and those close behind it. True if another is left in *block. */
static bool add_hunk(struct buf *out, struct diff *diff, struct block *block)
{
	size_t old_start = lines_back(diff->before, block->before.start, CONTEXT_LINES);
	size_t new_start = block->after.start - (block->before.start - old_start);
	size_t old_end = old_start, new_end;
	struct buf body = { 0 };
	bool more;

	do {
		add_lines(&body, ' ', part(diff->before, old_end, block->before.start));
		add_lines(&body, '-', part(diff->before, block->before.start, block->before.end));
		add_lines(&body, '+', part(diff->after, block->after.start, block->after.end));
		old_end = block->before.end;
		new_end = block->after.end;
		more = next_block(diff, block);
	} while (more &&
		 block->before.start <= lines_forward(diff->before, old_end, 2 * CONTEXT_LINES));

	struct span context =
		part(diff->before, old_end, lines_forward(diff->before, old_end, CONTEXT_LINES));
	add_lines(&body, ' ', context);
	buf_add_text(out, "@@");
	add_range(out, '-', diff->before, old_start, old_end + context.len);
	add_range(out, '+', diff->after, new_start, new_end + context.len);
	buf_add_text(out, " @@\n");
	buf_add(out, buf_span(&body));
	buf_release(&body);
	return more;
}

size_t diff_add_hunks(struct buf *out, struct span before, struct span after,
		      const struct edit *edits, size_t count)
{
	struct diff diff = { before, after, edits, edits + count };
	struct block block = { 0 };
	bool more = next_block(&diff, &block);
	size_t first_line = lines_count_newlines(part(after, 0, block.after.start)) + 1;

	while (more)
		more = add_hunk(out, &diff, &block);
	return first_line;
}
