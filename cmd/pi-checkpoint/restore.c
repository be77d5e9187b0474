#include "restore.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/dirs.h"
#include "snapshot.h"

enum { NAMED_MAX = 20 };

struct plan {
	json_t *expected, *wanted; /* "MODE ID" by path, or "" for no file */
	json_t *edited;            /* a set of paths */
};

static bool is_at(const json_t *files, const char *path, const char *file)
{
	return !strcmp(json_get_string(files, path, ""), file);
}

static void plan_path(struct plan *plan, const char *path, const json_t *from, const json_t *to)
{
	const char *old = json_get_string(from, path, ""), *new = json_get_string(to, path, "");

	if (!strcmp(old, new))
		return;
	if (!json_object_get(plan->wanted, path))
		json_object_set_new_nocheck(plan->expected, path, json_string(old));
	else if (!is_at(plan->wanted, path, old)) /* edited between two of the runs */
		json_object_set_new_nocheck(plan->edited, path, json_true());
	json_object_set_new_nocheck(plan->wanted, path, json_string(new));
}

static void plan_run(struct plan *plan, const json_t *run, bool backwards)
{
	json_t *from = snapshot_files(json_object_get(run, backwards ? "after" : "before"));
	json_t *to = snapshot_files(json_object_get(run, backwards ? "before" : "after"));
	const char *path;
	json_t *file;

	json_object_foreach (from, path, file)
		plan_path(plan, path, from, to);
	json_object_foreach (to, path, file)
		if (!json_object_get(from, path))
			plan_path(plan, path, from, to);
	json_decref(from);
	json_decref(to);
}

/* A file that is already as it is wanted counts as done, so a restore that was cut short can be
 * repeated. Leaves the files to be written in git's index. */
static void check(struct plan *plan, const json_t *now)
{
	struct buf entries = { 0 }, in_the_way = { 0 };
	const char *path;
	json_t *file;

	json_object_foreach (plan->wanted, path, file) {
		if (is_at(now, path, json_string_value(file)))
			continue;
		if (!is_at(now, path, json_get_string(plan->expected, path, "")))
			json_object_set_new_nocheck(plan->edited, path, json_true());
		if (json_string_length(file)) {
			buf_add(&entries, json_span(file));
			items_add(&entries, "\t", path);
		}
	}
	git(WORDS("read-tree", "--empty"), NO_SPAN, NULL);
	index_update(&entries);
	git(WORDS("ls-files", "-z", "--killed"), NO_SPAN, &in_the_way);
	FOR_EACH_ITEM (item, &in_the_way)
		if (!json_object_get(plan->wanted, item))
			json_object_set_new_nocheck(plan->edited, item, json_true());
	buf_release(&in_the_way);
}

static void add_names(struct buf *names, json_t *paths)
{
	size_t count = 0;
	const char *path;
	json_t *unused;

	json_object_foreach (paths, path, unused)
		if (count++ < NAMED_MAX)
			buf_printf(names, "%s%s", names->len ? ", " : "", path);
	if (count > NAMED_MAX)
		buf_printf(names, " and %zu more", count - NAMED_MAX);
}

static void remove_file(const struct store *store, const char *path)
{
	if (unlink(path) < 0)
		die(EXIT_ERROR, "cannot remove %s: %s; mend that and try again", path,
		    strerror(errno));
	for (struct span folder = dirs_parent(span_of(path)); folder.len > strlen(store->prefix);
	     folder = dirs_parent(folder)) {
		char *name = span_copy(folder);

		rmdir(name); /* only if it is empty */
		free(name);
	}
}

static void carry_out(const struct store *store, json_t *wanted, const json_t *now)
{
	const char *path;
	json_t *file;

	json_object_foreach (wanted, path, file)
		if (!json_string_length(file) && json_object_get(now, path))
			remove_file(store, path);
	git(WORDS("checkout-index", "--force", "--all"), NO_SPAN, NULL);
	json_object_foreach (wanted, path, file) {
		mode_t mode = (mode_t)strtol(json_string_value(file), NULL, 8);

		if (S_ISREG(mode) && chmod(path, mode & 07777) < 0)
			die(EXIT_ERROR, "cannot set the mode of %s: %s", path, strerror(errno));
	}
}

void restore(const struct store *store, const json_t *runs, bool backwards, struct buf *names)
{
	struct plan plan = { json_object(), json_object(), json_object() };
	char *index = xformat("%s/restoring", store->path), *stale = xformat("%s.lock", index);
	size_t count = json_array_size(runs);

	unlink(stale);
	setenv("GIT_INDEX_FILE", index, 1);
	for (size_t i = 0; i < count; i++)
		plan_run(&plan, json_array_get(runs, backwards ? count - 1 - i : i), backwards);
	json_t *now = snapshot_files_now(plan.wanted);
	check(&plan, now);
	add_names(names, plan.edited);
	if (names->len)
		die(EXIT_ERROR,
		    "nothing was changed, as it would lose the edits made since to %s in %s; take "
		    "those back first",
		    names->data, store->top);
	carry_out(store, plan.wanted, now);
	add_names(names, plan.wanted);
	json_decref(now);
	json_decref(plan.expected);
	json_decref(plan.wanted);
	json_decref(plan.edited);
	free(stale);
	free(index);
}
