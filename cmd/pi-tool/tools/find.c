#include "search/ripgrep.h"

struct find {
	struct search search;
	struct buf last_path;
	size_t folders_taken; /* of those in the survey */
};

static bool offer(struct search *search, struct span path)
{
	struct buf shown = { 0 };

	if (!glob_matches(search->pattern, path) || ripgrep_hides(search, path))
		return true;
	buf_add(&shown, buf_span(&search->prefix));
	buf_add(&shown, path);
	bool added = listing_add(&search->listing, buf_span(&shown), true);
	buf_release(&shown);
	return added;
}

/* Paths come in order, so a folder is new where two of them part. */
static bool offer_with_folders(struct find *find, struct span path)
{
	struct search *search = &find->search;
	struct buf *last = &find->last_path;
	size_t at = 0;

	while (at < path.len && at < last->len && path.data[at] == last->data[at])
		at++;
	buf_clear(last);
	buf_add(last, path);
	for (; at < path.len; at++)
		if (path.data[at] == '/' && !offer(search, (struct span){ path.data, at + 1 }))
			return false;
	return path.data[path.len - 1] == '/' || offer(search, path);
}

/* ripgrep lists only files, so the survey supplies the folders that have none. */
static bool take_path(struct search *search, struct span path, struct span line)
{
	struct find *find = CONTAINER_OF(search, struct find, search);
	const struct list *folders = &search->survey.folders;

	(void)line;
	while (find->folders_taken < folders->count &&
	       (!path.len || ripgrep_order(folders->items[find->folders_taken], path.data) < 0))
		if (!offer_with_folders(find, span_of(folders->items[find->folders_taken++])))
			return false;
	return !path.len || offer_with_folders(find, path);
}

static bool run_find(struct call *call)
{
	const char *glob = json_get_string(call->arguments, "pattern", "");
	struct find find = {
		.search = { .glob = glob,
			    .glob_ignores_case = !strpbrk(glob, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"),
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
