#include "patch.h"

#include <unistd.h>

/* A larger binary file is only named. */
enum { SHOWN_BINARY_MAX = 1024 * 1024 };

/* Entries for git's index: the files as they were, and as they became. */
struct sides {
	struct buf before, after;
};

static void add_entry(struct buf *entries, const struct item *item)
{
	if (!item->blob)
		return;
	buf_printf(entries, "%s %s",
		   S_ISLNK(item->mode)    ? "120000"
		   : item->mode & S_IXUSR ? "100755"
					  : "100644",
		   item->blob);
	strings_add(entries, "\t", item->path);
}

static char *make_tree(const struct store *store, const struct buf *entries)
{
	char *index = xformat("%s/patch-%ld", store->path, (long)getpid());
	const struct git git = { .git_dir = store->path, .index = index };
	struct buf id = { 0 };

	unlink(index);
	git_run(&git, WORDS("update-index", "-z", "--index-info"), buf_span(entries), NULL);
	git_run(&git, WORDS("write-tree"), NO_SPAN, &id);
	unlink(index);
	buf_set_len(&id, ID_LEN);
	return buf_detach(&id);
}

static void add_patch(const struct store *store, struct sides *sides, const char *option,
		      struct buf *patch)
{
	if (!sides->before.len && !sides->after.len)
		return;
	char *before = make_tree(store, &sides->before), *after = make_tree(store, &sides->after);

	git_run(&store->git, WORDS("diff-tree", "--patch", "--find-renames", option, before, after),
		NO_SPAN, patch);
}

/* Why a patch can't hold the change, or NULL. */
static const char *obstacle(const struct item *before, const struct item *after)
{
	const char *path = before->path;
	bool is_gits = strstr(xformat("/%s/", path), "/.git/");

	if (before->unkept || after->unkept)
		return "not kept";
	if (!before->blob && !after->blob)
		return NULL;
	return *path == '/' ? "outside the project" : is_gits ? "git's own" : NULL;
}

void patch_write(struct plan *plan, struct buf *patch)
{
	struct sides small = { 0 }, large = { 0 };

	for (size_t at = 0; at < plan->wanted.count; at++) {
		const struct item *before = &plan->expected.items[at],
				  *after = &plan->wanted.items[at];
		bool is_large = before->size > SHOWN_BINARY_MAX || after->size > SHOWN_BINARY_MAX;
		const char *why = obstacle(before, after);

		if (items_are_same(before, after))
			continue;
		if (why) {
			buf_printf(patch, "%s (%s): ",
				   !before->mode  ? "Added"
				   : !after->mode ? "Removed"
						  : "Changed",
				   why);
			json_add_string(patch, span_of(before->path));
			buf_add_char(patch, '\n');
			continue;
		}
		add_entry(is_large ? &large.before : &small.before, before);
		add_entry(is_large ? &large.after : &small.after, after);
	}
	add_patch(plan->store, &small, "--binary", patch);
	add_patch(plan->store, &large, "--no-ext-diff", patch);
}
