#include "markdown.h"

#include <ctype.h>

#include "base/utf8.h"
#include "markup.h"
#include "styled.h"

/* No decision looks further ahead than this, which bounds both delay and work. */
enum { LOOKAHEAD = 2048, TABLE_MAX = 64 * 1024, RULE_WIDTH = 24 };

enum outlook { MORE_FOLLOWS, GUESSING, ENDED };

static bool is_in(char byte, const char *set)
{
	return byte && strchr(set, byte);
}

static size_t count_leading(struct span text, const char *set)
{
	size_t count = 0;

	while (count < text.len && is_in(text.data[count], set))
		count++;
	return count;
}

/* What may be looked at of the current line. *whole says that more text would not change it. */
static struct span look_ahead(struct span text, bool *whole)
{
	size_t len = text.len < LOOKAHEAD ? text.len : LOOKAHEAD;
	const char *newline = memchr(text.data, '\n', len);

	*whole = newline || len == LOOKAHEAD;
	return (struct span){ text.data, newline ? (size_t)(newline - text.data) : len };
}

/* Whether the line opens or closes a code block. */
static bool take_fence(struct markdown *markdown, struct span line)
{
	size_t len = count_leading(line, span_starts_with(line, "~") ? "~" : "`");

	if (len < 3)
		return false;
	if (!markdown->fence) {
		if (line.data[0] == '`' && memchr(line.data + len, '`', line.len - len))
			return false; /* code within a line */
		markdown->fence = line.data[0];
		markdown->fence_len = len;
		return true;
	}
	if (line.data[0] != markdown->fence || len < markdown->fence_len ||
	    count_leading(span_from(line, len), " \t\r") < line.len - len)
		return false;
	markdown->fence = 0;
	return true;
}

static bool is_rule(struct span line)
{
	size_t len = count_leading(line, (char[]){ line.data[0], 0 });

	return is_in(line.data[0], "-*_") && len >= 3 &&
	       len + count_leading(span_from(line, len), " \r") == line.len;
}

/* The length of a mark of `len` bytes with the space after it, or 0 if there is none. */
static size_t with_space(struct span line, size_t len)
{
	return len && len < line.len && line.data[len] == ' ' ? len + 1 : 0;
}

static size_t item_mark_len(struct span line)
{
	size_t digits = count_leading(line, "0123456789");

	if (digits)
		return digits < line.len && is_in(line.data[digits], ".)")
			       ? with_space(line, digits + 1)
			       : 0;
	return with_space(line, is_in(line.data[0], "-*+"));
}

/* Shows the mark of a heading, quotation, list item or rule, and returns its length. */
static size_t put_block_mark(struct markdown *markdown, struct page *page, struct span line)
{
	unsigned mark_style = markdown->style | DIM;
	size_t heading = with_space(line, count_leading(line, "#"));
	size_t item = item_mark_len(line);

	if (heading) {
		markdown->line_style = heading <= 3 ? BOLD | UNDERLINE : BOLD;
		return page->color ? heading : 0;
	}
	if (item) {
		bool bullet = page->color && !isdigit((unsigned char)line.data[0]);
		page_put(page, mark_style,
			 bullet ? span_of("• ") : (struct span){ line.data, item });
		return item;
	}
	if (page->color && line.data[0] == '>') {
		page_put(page, mark_style, span_of(PAGE_BAR " "));
		return with_space(line, 1) ? 2 : 1;
	}
	if (page->color && is_rule(line)) {
		for (int i = 0; i < RULE_WIDTH && (!page->columns || i < page->columns / 2); i++)
			page_put(page, mark_style, span_of("─"));
		return line.len;
	}
	return 0;
}

/* Decides what kind of line this is, and returns how much of it that took. */
static size_t begin_line(struct markdown *markdown, struct page *page, struct span line)
{
	size_t indent = count_leading(line, " \t\r");
	struct span rest = span_from(line, indent);
	bool is_fence = take_fence(markdown, rest);

	markdown->in_line = true;
	markdown->previous = ' ';
	markdown->line_style = is_fence ? DIM : markdown->fence ? CYAN : PLAIN;
	markdown->literal = is_fence || markdown->fence;
	/* Code that we broke into rows could not be copied. */
	page->unbroken = markdown->literal;
	if (markdown->literal)
		return 0;
	if (!rest.len)
		return indent;
	page_put(page, PLAIN, (struct span){ line.data, indent });
	size_t mark = put_block_mark(markdown, page, rest);
	page_hang(page);
	return indent + mark;
}

static void end_line(struct markdown *markdown, struct page *page)
{
	if (page->width || markdown->fence)
		page_put(page, PLAIN, span_of("\n"));
	else
		page_gap(page);
	markdown->in_line = false;
}

/* Puts text up to the next mark, or from that mark on. 0 if that can't be told yet. */
static size_t put_within_line(const struct markdown *markdown, struct page *page, struct span text,
			      enum outlook outlook)
{
	unsigned style = markdown->style | markdown->line_style;
	bool has_marks = page->color && !markdown->literal;
	size_t len = 0;
	bool whole;

	while (len < text.len && text.data[len] != '\n' &&
	       !(has_marks && markup_is_mark(text.data[len])))
		len++;
	if (len) {
		page_put(page, style, (struct span){ text.data, len });
		return len;
	}
	struct span line = look_ahead(text, &whole);
	if (!whole && outlook == MORE_FOLLOWS)
		return 0;
	if (line.len == LOOKAHEAD)
		line = utf8_head(line, LOOKAHEAD - 1);
	styled_put_line(page, style, markdown->previous, line, !whole && outlook == GUESSING);
	return line.len;
}

/* `line` is from look_ahead(). */
static bool is_table_row(struct span line)
{
	return line.len < LOOKAHEAD &&
	       span_starts_with(span_from(line, count_leading(line, " \t\r")), "|");
}

/* Puts the lines that start with a bar, once their end is known. 0 until then. */
static size_t put_table(struct markdown *markdown, struct page *page, struct span text,
			enum outlook outlook)
{
	struct span rest = span_from(text, markdown->table_len), line;
	struct buf rows = { 0 };
	bool whole;

	while (markdown->table_len < TABLE_MAX) {
		line = look_ahead(rest, &whole);
		if (!whole && outlook == MORE_FOLLOWS &&
		    (is_table_row(line) || count_leading(line, " \t\r") == line.len))
			return 0;
		if (!is_table_row(line))
			break;
		span_next_line(&rest, &line);
		markdown->table_len = text.len - rest.len;
	}
	text.len = markdown->table_len;
	markdown->table_len = 0;
	for (rest = text; span_next_line(&rest, &line); buf_add_char(&rows, '\n'))
		buf_add(&rows, span_trim(line));
	if (!styled_put_table(page, markdown->style, buf_span(&rows))) {
		for (rest = text; span_next_line(&rest, &line); page_end_line(page)) {
			page->unbroken = true;
			page_put(page, markdown->style, line);
		}
	}
	buf_release(&rows);
	return text.len;
}

static bool may_begin_line(struct span text, enum outlook outlook, struct span *line)
{
	bool whole;

	*line = look_ahead(text, &whole);
	if (whole || outlook != MORE_FOLLOWS)
		return true;
	/* Only the rest of the line tells whether backticks open a block. */
	return !span_starts_with(span_from(*line, count_leading(*line, " \t\r")), "```") &&
	       count_leading(*line, " \t\r#>-*+_`~0123456789.)") < line->len;
}

/* Returns how much of text it could decide on. */
static size_t put(struct markdown *markdown, struct page *page, struct span text,
		  enum outlook outlook)
{
	struct span rest = text;
	struct span line;

	while (rest.len) {
		size_t len = 1;

		if (!markdown->in_line) {
			if (!may_begin_line(rest, outlook, &line))
				break;
			if (markdown->fence || !is_table_row(line) ||
			    !(page->color || page->columns))
				len = begin_line(markdown, page, line);
			else if (!(len = put_table(markdown, page, rest, outlook)))
				break;
		} else if (rest.data[0] == '\n') {
			end_line(markdown, page);
		} else {
			len = put_within_line(markdown, page, rest, outlook);
			if (!len)
				break;
			markdown->previous = rest.data[len - 1];
		}
		rest = span_from(rest, len);
	}
	return text.len - rest.len;
}

void markdown_add(struct markdown *markdown, struct page *page, struct span text)
{
	struct buf *undecided = &markdown->undecided;

	buf_add(undecided, text);
	buf_drop_front(undecided, put(markdown, page, buf_span(undecided), MORE_FOLLOWS));
}

void markdown_preview(const struct markdown *markdown, struct page *draft)
{
	struct markdown guess = *markdown;

	put(&guess, draft, buf_span(&markdown->undecided), GUESSING);
	page_end_line(draft);
}

void markdown_end(struct markdown *markdown, struct page *page)
{
	put(markdown, page, buf_span(&markdown->undecided), ENDED);
	page_end_line(page);
	buf_release(&markdown->undecided);
	*markdown = (struct markdown){ 0 };
}
