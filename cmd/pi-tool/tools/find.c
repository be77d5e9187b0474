#include <ctype.h>

#include "search/ripgrep.h"

struct find {
	struct search search;
	struct buf last_path;
};

static bool offer(struct search *search, struct span path)
{
	struct buf shown = { 0 };

	if (!glob_matches(search->pattern, path))
		return true;
	buf_add(&shown, buf_span(&search->prefix));
	buf_add(&shown, path);
	bool added = listing_add(&search->listing, buf_span(&shown), true);
	buf_release(&shown);
	return added;
}

/* ripgrep lists only files. They come in order, so a directory is new where two paths part. */
static bool take_path(struct search *search, struct span path, struct span line)
{
	struct buf *last = &CONTAINER_OF(search, struct find, search)->last_path;
	size_t at = 0;

	(void)line;
	while (at < path.len && at < last->len && path.data[at] == last->data[at])
		at++;
	buf_clear(last);
	buf_add(last, path);
	for (; at < path.len; at++)
		if (path.data[at] == '/' && !offer(search, (struct span){ path.data, at + 1 }))
			return false;
	return offer(search, path);
}

static bool has_capital(const char *text)
{
	while (*text && !isupper((unsigned char)*text))
		text++;
	return *text != '\0';
}

static bool run_find(struct call *call)
{
	const char *glob = json_get_string(call->arguments, "pattern", "");
	struct find find = {
		.search = { .glob = glob,
			    .glob_ignores_case = !has_capital(glob),
			    .take = take_path,
			    .listing = listing_start(call, 1000),
			    .if_empty = "No files found" },
	};

	list_add(&find.search.arguments, "--files");
	return ripgrep_run(call, &find.search);
}

static const struct parameter parameters[] = {
	{ "pattern", "string", "A glob: *.c matches at any depth, src/**/*.{c,h} from path down",
	  .required = true },
	{ "path", "string", "Directory (default .)", .required = false },
	{ "limit", "number", "Most paths (default 1000)", .required = false },
	{ 0 },
};

const struct tool find_tool = {
	.name = "find",
	.description = "Find files by name, obeying .gitignore.",
	.parameters = parameters,
	.read_only = true,
	.optional = true,
	.run = run_find,
};
