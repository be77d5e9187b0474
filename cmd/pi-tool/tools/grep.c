#include <stdlib.h>

#include "base/utf8.h"
#include "pi/mask.h"
#include "search/ripgrep.h"

enum { LINE_CHARACTERS_MAX = 500 };

struct grep {
	struct search search;
	size_t context;
	/* Where the context after the latest match ends. */
	struct buf last_path;
	size_t last_line;
	struct buf checked_path; /* the latest that was looked for among the hidden files */
	bool is_hidden;
};

/* `column` is the byte at which the match starts, from 1; or 0 for a line of context. */
static void add_clipped(struct buf *out, struct span line, size_t column)
{
	struct buf masked = { 0 }; /* first, since half a key is not known for one */
	size_t len = 0;

	buf_add(&masked, line);
	mask_whole_secrets(&masked);
	struct span text = buf_span(&masked);
	text.len -= text.len && text.data[text.len - 1] == '\r';
	for (int count = 0; count < LINE_CHARACTERS_MAX && len < text.len; count++) {
		size_t character = utf8_char_len(span_from(text, len));
		len += character ? character : 1;
	}
	buf_add(out, (struct span){ text.data, len });
	if (len < text.len && column > len)
		buf_printf(out, "... [cut; the match is at byte %zu of the line]", column);
	else if (len < text.len)
		buf_add_text(out, "... [cut]");
	buf_release(&masked);
}

static bool take_line(struct search *search, struct span path, struct span line)
{
	struct grep *grep = CONTAINER_OF(search, struct grep, search);
	char *mark;
	size_t number = strtoul(line.data, &mark, 10);
	bool is_match = *mark == ':';

	if (!span_equal(path, buf_span(&grep->checked_path))) {
		buf_clear(&grep->checked_path);
		buf_add(&grep->checked_path, path);
		grep->is_hidden = ripgrep_hides(search, path);
	}
	if (!*mark || grep->is_hidden)
		return true;
	if (search->pattern && !glob_matches(search->pattern, path)) {
		search->if_empty = "No matches found, except in files that glob leaves out. A glob "
				   "is like *.{c,h} or dir/**, and starts below path.";
		return true;
	}
	if (is_match) {
		buf_clear(&grep->last_path);
		buf_add(&grep->last_path, path);
		grep->last_line = number + grep->context;
	} else if (search->listing.count == search->listing.limit &&
		   (number > grep->last_line || !span_equal(path, buf_span(&grep->last_path)))) {
		return true; /* it leads up to a match that will not be shown */
	}
	struct buf shown = { 0 };
	buf_add(&shown, buf_span(&search->prefix));
	buf_add(&shown, path);
	buf_printf(&shown, "%c%zu%c ", *mark, number, *mark);
	size_t column = is_match ? strtoul(mark + 1, &mark, 10) : 0;
	add_clipped(&shown, span_from(line, (size_t)(mark - line.data) + 1), column);
	bool added = listing_add(&search->listing, buf_span(&shown), is_match);
	buf_release(&shown);
	return added;
}

static bool run_grep(struct call *call)
{
	const char *pattern = json_get_string(call->arguments, "pattern", "");
	size_t context = call_count(call, "context", 0, 0);
	struct grep grep = {
		.search = { .glob = json_get_string(call->arguments, "glob", NULL),
			    .has_lines = true,
			    .take = take_line,
			    .listing = listing_start(call, 100),
			    .if_empty = "No matches found" },
		.context = context < RESULT_LINES_MAX ? context : RESULT_LINES_MAX,
	};
	struct list *arguments = &grep.search.arguments;

	list_add(arguments, xformat("--context=%zu", grep.context));
	list_add_words(arguments, WORDS("--no-context-separator", "--with-filename",
					"--line-number", "--column"));
	if (json_get_flag(call->arguments, "ignoreCase"))
		list_add(arguments, "--ignore-case");
	if (json_get_flag(call->arguments, "literal"))
		list_add(arguments, "--fixed-strings");
	/* $ then matches before CRLF too, but ripgrep refuses a pattern that looks for the CR. */
	if (strchr(pattern, '$') && !strchr(pattern, '\r') && !strstr(pattern, "\\r") &&
	    !strstr(pattern, "\\x"))
		list_add(arguments, "--crlf");
	list_add_words(arguments, WORDS("--regexp", pattern));
	return ripgrep_run(call, &grep.search);
}

static const struct parameter parameters[] = {
	{ "pattern", "string", "A regular expression", .required = true },
	{ "path", "string", "Directory or file (default .)", .required = false },
	{ "glob", "string", "Only these files, as in *.c", .required = false },
	{ "ignoreCase", "boolean", .required = false },
	{ "literal", "boolean", "Pattern is plain text", .required = false },
	{ "context", "number", "Lines around each match", .required = false },
	{ "limit", "number", "Most matches (default 100)", .required = false },
	{ 0 },
};

const struct tool grep_tool = {
	.name = "grep",
	.description = "Search file contents with ripgrep, obeying .gitignore.",
	.parameters = parameters,
	.read_only = true,
	.optional = true,
	.run = run_grep,
};
