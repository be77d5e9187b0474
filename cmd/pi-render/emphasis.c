#include "emphasis.h"

#include <ctype.h>

static const struct pair {
	const char *mark;
	unsigned style;
} pairs[] = {
	{ "*", ITALIC }, { "**", BOLD },   { "***", BOLD | ITALIC },
	{ "_", ITALIC }, { "~~", STRUCK },
};

static struct span between(struct span text, size_t start, size_t end)
{
	return (struct span){ text.data + start, end - start };
}

static size_t run_at(struct span text, size_t start)
{
	size_t end = start;

	while (end < text.len && text.data[end] == text.data[start])
		end++;
	return end - start;
}

static bool is_word_at(struct span text, size_t at)
{
	return at < text.len && isalnum((unsigned char)text.data[at]);
}

static void put_enclosed(struct page *page, unsigned style, struct span text)
{
	for (size_t at = 0, plain = 0; at <= text.len;) {
		if (at < text.len && !emphasis_is_mark(text.data[at])) {
			at++;
			continue;
		}
		page_put(page, style, between(text, plain, at));
		if (at == text.len)
			break;
		at += emphasis_put(page, style, text.data[at ? at - 1 : 0], span_from(text, at),
				   false);
		plain = at;
	}
}

/* Where the run of backticks at `start` is closed, or 0. */
static size_t find_code_end(struct span line, size_t start)
{
	size_t len = run_at(line, start);

	for (size_t at = start + len; at < line.len; at += run_at(line, at))
		if (line.data[at] == '`' && run_at(line, at) == len)
			return at;
	return 0;
}

/* Where the `len` marks that start the line are closed, or 0. */
static size_t find_pair_end(struct span line, size_t len)
{
	for (size_t at = len, run; at < line.len; at += run) {
		size_t code_end = line.data[at] == '`' ? find_code_end(line, at) : 0;

		run = run_at(line, at);
		if (code_end)
			at = code_end;
		else if (line.data[at] == line.data[0] && (run == len || run == 3) &&
			 line.data[at - 1] != ' ' && !is_word_at(line, at + run))
			return at + run - len;
	}
	return 0;
}

static size_t put_code(struct page *page, unsigned style, struct span line, bool unfinished)
{
	size_t len = run_at(line, 0);
	size_t end = find_code_end(line, 0);

	if (!end && !unfinished)
		return 0;
	page_put(page, style | CYAN, between(line, len, end ? end : line.len));
	return end ? end + len : line.len;
}

static size_t put_pair(struct page *page, unsigned style, struct span line, bool unfinished)
{
	size_t len = run_at(line, 0);

	for (const struct pair *pair = pairs; pair < pairs + COUNT_OF(pairs); pair++) {
		if (!span_is(between(line, 0, len), pair->mark) ||
		    span_starts_with(span_from(line, len), " "))
			continue;
		size_t end = find_pair_end(line, len);
		if (!end && !unfinished)
			return 0;
		put_enclosed(page, style | pair->style, between(line, len, end ? end : line.len));
		return end ? end + len : line.len;
	}
	return 0;
}

/* The address stays in sight, so that a link can't pass for another. */
static size_t put_link(struct page *page, unsigned style, struct span line)
{
	const char *bracket = memchr(line.data, ']', line.len);
	size_t label_end = bracket ? (size_t)(bracket - line.data) : 0;
	struct span rest = span_from(line, label_end + 1);
	const char *close = memchr(rest.data, ')', rest.len);

	if (!bracket || !close || rest.data[0] != '(')
		return 0;
	size_t end = (size_t)(close + 1 - line.data);
	put_enclosed(page, style | UNDERLINE, between(line, 1, label_end));
	page_put(page, style, span_of(" "));
	page_put(page, style | DIM, between(line, label_end + 1, end));
	return end;
}

static size_t put_escaped(struct page *page, unsigned style, struct span line)
{
	if (line.len < 2 || line.data[1] == '\\' || !emphasis_is_mark(line.data[1]))
		return 0;
	page_put(page, style, between(line, 1, 2));
	return 2;
}

size_t emphasis_put(struct page *page, unsigned style, char previous, struct span line,
		    bool unfinished)
{
	/* As in snake_case, 2*3*4, a[i](x) and globs. */
	bool within_word = isalnum((unsigned char)previous) || previous == '/';
	size_t len = 0;

	if (line.data[0] == '`')
		len = put_code(page, style, line, unfinished);
	else if (line.data[0] == '\\')
		len = put_escaped(page, style, line);
	else if (!within_word)
		len = line.data[0] == '[' ? put_link(page, style, line)
					  : put_pair(page, style, line, unfinished);
	if (len)
		return len;
	len = run_at(line, 0);
	page_put(page, style, between(line, 0, len));
	return len;
}
