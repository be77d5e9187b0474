#include "git_restore.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/file.h"
#include "base/path.h"
#include "repository.h"

#define KEPT_REFS "refs/pi-undo/"
#define REASON "pi-checkpoint"

enum { FILE_CLOCK_LAG_MS = 10 };

/* The length of "MODE ID STAGE" at the start of an entry's value. */
static size_t length_before_flags(const char *value)
{
	return (size_t)(strchr(strchr(value, ' ') + 1, ' ') + strlen(" 0") - value);
}

static unsigned long flags_of(const char *value)
{
	const char *rest = *value ? value + length_before_flags(value) : "";

	return *rest == ' ' ? strtoul(rest, NULL, 16) : 0;
}

/* Git takes an intent to add only from a file, so an empty one stands in, in a folder of ours. */
static bool intend_to_add(const struct git *git, const char *name, mode_t mode, struct buf *error)
{
	char *folder = xformat("%s/intended", git->work_tree),
	     *path = xformat("%s/%s", folder, name);
	const struct git there = { .git_dir = git->git_dir, .work_tree = folder };
	int fd = -1;

	file_remove_tree(folder);
	bool is_set =
		file_make_parent_dirs(path, 0700) == 0 &&
		(S_ISLNK(mode)
			 ? symlink(".", path)
			 : (fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, mode & 0777))) >= 0 &&
		git_try(&there, WORDS("update-index", "--force-remove", "--", name), NO_SPAN, NULL,
			error) &&
		git_try(&there,
			WORDS("--literal-pathspecs", "add", "-N", "--force", "--sparse", "--",
			      name),
			NO_SPAN, NULL, error);

	file_close(&fd);
	file_remove_tree(folder);
	return is_set;
}

/* Gives one flag to each entry that was just put back and is to have it. */
static bool set_flag(const struct git *git, const struct git_change *change, unsigned long flag,
		     struct buf *error)
{
	struct buf names = { 0 };
	bool is_set = true;
	const char *key;
	json_t *value;

	json_object_foreach (change->wanted, key, value) {
		const char *wanted = json_string_value(value);

		if (*key != '/' || !(flags_of(wanted) & flag) ||
		    !strcmp(wanted, json_get_string(change->now, key, "")))
			continue;
		if (flag == INTENT_TO_ADD)
			is_set = is_set && intend_to_add(git, key + 1,
							 (mode_t)strtoul(wanted, NULL, 8), error);
		else
			strings_add(&names, "", key + 1);
	}
	if (names.len)
		is_set = git_try(
			git,
			WORDS("update-index",
			      flag == SKIP_WORKTREE ? "--skip-worktree" : "--assume-unchanged",
			      "-z", "--stdin"),
			buf_span(&names), NULL, error);
	return is_set;
}

static void add_index_entries(struct buf *entries, const char *path, const char *now,
			      const char *wanted)
{
	/* Mode 0 removes the path, with all the stages of a conflict. */
	if (*now) {
		const char *id = strchr(now, ' ') + 1;

		buf_printf(entries, "0 %.*s", (int)strcspn(id, " "), id);
		strings_add(entries, "\t", path);
	}
	for (struct span rest = span_of(wanted), stage; span_next_line(&rest, &stage);) {
		buf_add(entries, (struct span){ stage.data, length_before_flags(stage.data) });
		strings_add(entries, "\t", path);
	}
}

/* An undo from a subfolder has no copy of the files beside it, which `git checkout` changes. */
static void check_file_beside(const struct plan *plan, const struct repository *repository,
			      const char *name)
{
	char *path = dirs_join(span_of(repository->work_tree), name);
	struct stat status;

	if (!path_is_within(path, plan->store->directory) && plan->backwards &&
	    (lstat(path, &status) < 0 ||
	     (int64_t)status.st_ctim.tv_sec * 1000 + status.st_ctim.tv_nsec / 1000000 >=
		     plan->start_ms - FILE_CLOCK_LAG_MS))
		report_add(LOST, "%s%s", repository->top, name);
}

/* The commit that the ref had gets a ref of its own, unless a branch still leads to it. */
static bool keep_reachable(const struct git *git, const char *id, const char *wanted,
			   struct buf *error)
{
	char *ref = xformat(KEPT_REFS "%.*s", SHORT_ID_LEN, id);

	if (!*id || strchr(id, ' ') ||
	    git_try(git, WORDS("merge-base", "--is-ancestor", id, wanted), NO_SPAN, NULL, NULL))
		return true;
	if (!git_try(git, WORDS("update-ref", ref, id), NO_SPAN, NULL, error))
		return false;
	report_add(KEPT, "%s", ref);
	return true;
}

static bool set_ref(const struct git *git, const char *ref, const char *now, const char *wanted,
		    struct buf *error)
{
	bool is_symbolic = span_starts_with(span_of(wanted), "ref: ");
	const char *target = is_symbolic ? wanted + strlen("ref: ") : wanted;

	if (!keep_reachable(git, now, target, error))
		return false;
	return git_try(git,
		       is_symbolic ? WORDS("symbolic-ref", "-m", REASON, ref, target)
		       : *wanted   ? WORDS("update-ref", "--no-deref", "-m", REASON, ref, wanted)
				   : WORDS("update-ref", "--no-deref", "-d", ref),
		       NO_SPAN, NULL, error);
}

/* The title of a stash that is to be there, or "". */
static const char *title_of(const struct git_change *change, const char *key)
{
	return json_get_string(change->wanted, key, json_get_string(change->now, key, ""));
}

/* The keys of those stashes, the newest first. Those that were made since the steps stay on top. */
static struct list list_stashes(const struct git_change *change)
{
	json_t *const states[] = { change->now, change->wanted, change->base }, *unused;
	struct list keys = { 0 };
	const char *key;

	for (size_t i = 0; i < COUNT_OF(states); i++)
		json_object_foreach (states[i], key, unused)
			if (git_state_is_stash(key) && *title_of(change, key) &&
			    !list_has(&keys, key) &&
			    (states[i] == change->base || !json_object_get(change->base, key)))
				list_add(&keys, key);
	return keys;
}

/* Git adds a stash only at the top. So all are added anew, and only then do the old entries go. */
static bool set_stashes(const struct git *git, const struct git_change *change, struct buf *error)
{
	struct buf old = { 0 };
	struct list keys = list_stashes(change);
	const char *key;
	json_t *unused;
	bool is_set = true;

	json_object_foreach (change->now, key, unused)
		if (is_set && git_state_is_stash(key) && !list_has(&keys, key))
			is_set = keep_reachable(git, key + strlen(STATE_STASH), STATE_HEAD, error);
	for (size_t at = keys.count; is_set && at--;)
		is_set = git_try(git,
				 WORDS("update-ref", "--create-reflog", "-m",
				       title_of(change, keys.items[at]), STASH_REF,
				       keys.items[at] + strlen(STATE_STASH)),
				 NO_SPAN, NULL, error);
	if (is_set && !keys.count)
		is_set = git_try(git, WORDS("update-ref", "-d", STASH_REF), NO_SPAN, NULL, error);
	git_try(git, WORDS("rev-list", "--walk-reflogs", STASH_REF), NO_SPAN, &old, NULL);
	char *first_old = xformat(STASH_REF "@{%zu}", keys.count);
	size_t count = 0;
	for (struct span rest = buf_span(&old), line; is_set && span_next_line(&rest, &line);)
		if (++count > keys.count)
			is_set = git_try(git, WORDS("reflog", "delete", "--rewrite", first_old),
					 NO_SPAN, NULL, error);
	return is_set;
}

/* The settings, or the sign of a merge, cherry-pick or rebase that is under way. A rebase can be
 * ended, but not brought back. */
static bool set_file(const struct repository *repository, const char *name, const char *wanted)
{
	bool is_rebase = span_starts_with(span_of(name), "rebase-");
	char *path = xformat("%s/%.*s", repository->git_dir,
			     (int)strcspn(name, is_rebase ? "/" : ""), name);
	int fd = open(repository->git_dir, O_RDONLY | O_CLOEXEC);
	struct stat status = { .st_mode = 0644 };
	bool is_set = !*wanted;

	if (is_set) {
		file_remove_tree(path);
		unlinkat(fd, "MERGE_MSG", 0);
	} else if (!is_rebase) {
		stat(path, &status);
		is_set = file_make_parent_dirs(path, 0777) == 0 &&
			 file_replace_at(fd, name, span_of(wanted), true) == 0 &&
			 chmod(path, status.st_mode & 0777) == 0;
	}
	file_close(&fd);
	return is_set;
}

static void report_outcome(const struct git_change *change, const char *key, bool succeeded,
			   struct buf *error)
{
	if (succeeded)
		git_state_report_key(RESTORED, change, key);
	else if (error->len)
		report_add(FAILED, "git's %s (%s)", *key == '/' ? "index" : key, error->data);
	else
		git_state_report_key(LOST, change, key);
	buf_clear(error);
}

/* The commit or file content that a key and its value name, if any. */
static struct span object_of(const char *key, const char *value)
{
	if (*key == '/' && *value && !span_starts_with(span_of(value), "160000"))
		value = strchr(value, ' ') + 1;
	else if (git_state_is_stash(key) && *value)
		value = key + strlen(STATE_STASH);
	else if (!git_state_is_ref(key))
		return NO_SPAN;
	return (struct span){ value, strcspn(value, " ") };
}

/* `git gc` may have removed what a branch, a stash or the index had. That part stays as it is. */
static void drop_pruned(const struct git *git, const struct git_change *change)
{
	json_t *wanted = change->wanted, *value;
	struct buf questions = { 0 }, answers = { 0 };
	struct span line;
	const char *key;
	void *next;

	json_object_foreach (wanted, key, value) {
		struct span id = object_of(key, json_string_value(value));

		if (id.len)
			buf_printf(&questions, "%.*s\n", (int)id.len, id.data);
	}
	if (questions.len)
		git_try(git, WORDS("cat-file", "--batch-check=there"), buf_span(&questions),
			&answers, NULL);
	struct span rest = buf_span(&answers);
	json_object_foreach_safe (wanted, next, key, value) {
		if (!object_of(key, json_string_value(value)).len ||
		    !span_next_line(&rest, &line) || span_is(line, "there"))
			continue;
		if (*key == '/')
			report_add(LOST, "what was staged for %s%s", change->top, key + 1);
		else
			git_state_report_key(LOST, change, key);
		json_object_del(wanted, key);
	}
}

static void restore(const struct plan *plan, const struct git_change *change)
{
	struct buf entries = { 0 }, error = { 0 };
	bool changes_stash = false;
	const char *key;
	json_t *value;

	const struct repository repository = repository_open(plan->store, change->top);
	/* With a work tree that has none of the project's files, git runs no filter on them. */
	const struct git git = { .git_dir = repository.git.git_dir,
				 .work_tree = plan->store->path };

	drop_pruned(&git, change);
	json_object_foreach (change->wanted, key, value) {
		const char *now = json_get_string(change->now, key, ""),
			   *wanted = json_string_value(value);

		if (!repository.git_dir || !strcmp(now, wanted))
			continue;
		if (*key == '/') {
			add_index_entries(&entries, key + 1, now, wanted);
			check_file_beside(plan, &repository, key + 1);
		} else if (git_state_is_stash(key)) {
			changes_stash = true;
		} else if (git_state_is_ref(key) || !strcmp(key, STATE_HEAD)) {
			report_outcome(change, key, set_ref(&git, key, now, wanted, &error),
				       &error);
		} else {
			report_outcome(change, key, set_file(&repository, key, wanted), &error);
		}
	}
	if (changes_stash)
		report_outcome(change, STATE_STASH, set_stashes(&git, change, &error), &error);
	if (entries.len)
		report_outcome(change, "/",
			       git_try(&git, WORDS("update-index", "-z", "--index-info"),
				       buf_span(&entries), NULL, &error) &&
				       set_flag(&git, change, INTENT_TO_ADD, &error) &&
				       set_flag(&git, change, SKIP_WORKTREE, &error) &&
				       set_flag(&git, change, ASSUME_UNCHANGED, &error),
			       &error);
}

void git_restore(const struct plan *plan, const struct git_change *changes)
{
	for (const struct git_change *change = changes; change; change = change->next)
		if (!change->is_missing && !change->goes)
			restore(plan, change);
}
