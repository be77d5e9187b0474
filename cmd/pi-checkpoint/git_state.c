#include "git_state.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "repository.h"

#define STASH "refs/stash"
#define KEPT_REFS "refs/pi-undo/"
#define REASON "pi-checkpoint"

enum { SHORT_ID_LEN = 12 };

/* For each repository there is an object:
 *   expected, wanted   the keys of the state that the steps changed
 *   now                the whole state
 *   base               all refs, as they were before the steps
 *   top, wantedTop     where the repository is, and where it belongs
 *   missing, goes      the steps end, or begin, without this repository */

static const char *value_of(const json_t *change, const char *state, const char *key)
{
	return json_get_string(json_object_get(change, state), key, "");
}

static void set_value(json_t *change, const char *state, const char *key, const char *value)
{
	json_object_set_new_nocheck(json_object_get(change, state), key,
				    json_string_nocheck(value));
}

static bool is_ref(const char *key)
{
	return span_starts_with(span_of(key), "refs/");
}

static void report_key(json_t *set, const json_t *change, const char *key)
{
	const char *top = json_get_string(change, "top", "");

	report_add(set, "git's %s%s%s", *key == '/' ? "index" : key, *top ? " in " : "", top);
}

static void add_key(const struct plan *plan, json_t *change, const char *key, const json_t *from,
		    const json_t *to)
{
	const char *old = json_get_string(from, key, ""), *new = json_get_string(to, key, "");
	bool is_ours =
		!span_starts_with(span_of(key), "refs/remotes/") &&
		!(is_ref(key) && (strstr(old, STATE_ELSEWHERE) || strstr(new, STATE_ELSEWHERE)));

	if (!strcmp(old, new) || !strcmp(key, STATE_TOP) || !is_ours)
		return;
	if (!json_object_get(json_object_get(change, "wanted"), key))
		set_value(change, "expected", key, old);
	else if (strcmp(value_of(change, "wanted", key), old) != 0 && strcmp(key, STASH) != 0)
		report_key(plan->report->edited, change, key);
	set_value(change, "wanted", key, new);
}

static void add_pair(const struct plan *plan, json_t *all, const struct item *pair)
{
	struct span identity = { pair->path, (size_t)(strrchr(pair->path, '/') - pair->path) };
	json_t *from = json_object(), *to = json_object(), *unused;
	json_t *change = json_object_getn(all, identity.data, identity.len);
	const char *key;

	repository_read_state(plan->store, &pair[0], from);
	repository_read_state(plan->store, &pair[1], to);
	if (!change) {
		change = json_pack("{s:{}, s:{}, s:{}, s:b, s:O*}", "expected", "wanted", "now",
				   "missing", !pair[0].mode, "top",
				   json_object_get(from, STATE_TOP));
		json_object_setn_new(all, identity.data, identity.len, change);
	}
	json_object_set_new(change, "goes", json_boolean(!pair[1].mode));
	json_object_set(change, "wantedTop", json_object_get(to, STATE_TOP));
	if (json_object_get(to, STATE_HEAD))
		json_object_set(change, "base", to);
	json_object_foreach (from, key, unused)
		add_key(plan, change, key, from, to);
	json_object_foreach (to, key, unused)
		if (pair[0].mode && !json_object_get(from, key))
			add_key(plan, change, key, from, to);
	json_decref(from);
	json_decref(to);
}

static bool read_state_at(struct store *store, const char *top, json_t *state)
{
	struct listing none = { 0 }, found = { 0 };
	struct repository repository;

	repository_open(&repository, store, top);
	repository_add_state(&repository, &none, &found);
	store_flush(store);
	for (size_t at = 0; at < found.count; at++)
		repository_read_state(store, &found.items[at], state);
	bool is_there = found.count > 0;

	repository_close(&repository);
	listing_release(&found);
	listing_release(&none);
	return is_there;
}

/* Appends a line with the commit that a ref, or a detached HEAD, names. */
static void add_tip(struct buf *lines, const char *lead, const char *key, const char *value)
{
	if (*value && (is_ref(key) || (!strcmp(key, STATE_HEAD) && !strchr(value, ' '))))
		buf_printf(lines, "%s%.*s\n", lead, (int)strcspn(value, " "), value);
}

/* Gives a line for each commit that the steps made and that an undo takes off a branch. */
static void list_own_commits(const struct plan *plan, const struct git *git, json_t *change,
			     struct buf *commits)
{
	char *until = xformat("--until=@%lld +0000", (long long)plan->end_ms / 1000 + 1);
	struct buf tips = { 0 }, fetched = { 0 };
	const char *key;
	json_t *value;

	json_object_foreach (json_object_get(change, "expected"), key, value)
		if (strcmp(key, STASH) != 0)
			add_tip(&tips, "", key, json_string_value(value));
	if (tips.len) {
		json_object_foreach (json_object_get(change, "base"), key, value)
			add_tip(&tips, "^", key, json_string_value(value));
		git_try(git,
			WORDS("rev-list", "--walk-reflogs", "-E", "--grep-reflog=^(pull|fetch)",
			      until, "--remotes"),
			NO_SPAN, &fetched, NULL);
		for (struct span rest = buf_span(&fetched), id; span_next_line(&rest, &id);)
			buf_printf(&tips, "^%.*s\n", (int)id.len, id.data);
		git_try(git, WORDS("rev-list", "--ignore-missing", "--stdin"), buf_span(&tips),
			commits, NULL);
	}
	buf_release(&fetched);
	buf_release(&tips);
	free(until);
}

static void check_commit(const struct plan *plan, const struct git *git, const json_t *change,
			 const char *id)
{
	struct buf refs = { 0 };

	git_try(git,
		WORDS("for-each-ref", "--format=%(refname)", "--contains", id, "refs/heads",
		      "refs/remotes", "refs/tags"),
		NO_SPAN, &refs, NULL);
	for (struct span rest = buf_span(&refs), ref; span_next_line(&rest, &ref);)
		if (!json_object_getn(json_object_get(change, "wanted"), ref.data, ref.len))
			report_add(plan->report->edited, "%.*s (it has the run's commit %.*s)",
				   (int)ref.len, ref.data, SHORT_ID_LEN, id);
	buf_release(&refs);
}

static void check_commits(const struct plan *plan, json_t *change)
{
	struct repository repository;
	struct buf commits = { 0 };

	repository_open(&repository, plan->store, json_get_string(change, "top", ""));
	list_own_commits(plan, &repository.git, change, &commits);
	for (struct span rest = buf_span(&commits), line; span_next_line(&rest, &line);) {
		char *id = span_copy(line);

		check_commit(plan, &repository.git, change, id);
		free(id);
	}
	buf_release(&commits);
	repository_close(&repository);
}

static void check(const struct plan *plan, json_t *change)
{
	json_t *now = json_object_get(change, "now"), *wanted;
	const char *key;

	/* An attempt that was cut short may have moved the repository already. */
	if (!read_state_at(plan->store, json_get_string(change, "top", ""), now)) {
		json_object_set(change, "top", json_object_get(change, "wantedTop"));
		if (json_get_flag(change, "goes"))
			return;
		read_state_at(plan->store, json_get_string(change, "top", ""), now);
	}
	json_object_foreach (json_object_get(change, "wanted"), key, wanted) {
		const char *value = value_of(change, "now", key);

		if (strcmp(key, STASH) != 0 && strcmp(value, json_string_value(wanted)) != 0 &&
		    strcmp(value, value_of(change, "expected", key)) != 0)
			report_key(plan->report->edited, change, key);
	}
	if (plan->backwards && !json_get_flag(change, "goes"))
		check_commits(plan, change);
}

json_t *git_state_check(const struct plan *plan)
{
	json_t *all = json_object(), *change;
	const char *identity;

	for (size_t at = 0; at + 1 < plan->repositories.count; at += 2)
		add_pair(plan, all, &plan->repositories.items[at]);
	json_object_foreach (all, identity, change)
		if (!json_get_flag(change, "missing"))
			check(plan, change);
	return all;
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
		buf_add(entries, stage);
		strings_add(entries, "\t", path);
	}
}

/* An undo from a subfolder has no copy of the files beside it, which `git checkout` changes. */
static void check_file_beside(const struct plan *plan, const struct repository *repository,
			      const char *name)
{
	char *path = xformat("%s/%s/", repository->work_tree, name);
	size_t len = strlen(plan->store->directory);
	bool is_inside = !strncmp(path, plan->store->directory, len) && path[len] == '/';
	struct stat status;

	path[strlen(path) - 1] = '\0';
	if (!is_inside && plan->backwards &&
	    (lstat(path, &status) < 0 ||
	     (int64_t)status.st_ctim.tv_sec * 1000 + status.st_ctim.tv_nsec / 1000000 >=
		     plan->start_ms))
		report_add(plan->report->lost, "%s%s", repository->top, name);
	free(path);
}

static bool set_stash(const struct git *git, const char *id, struct buf *error)
{
	struct buf stashes = { 0 };

	git_try(git, WORDS("rev-list", "--walk-reflogs", STASH), NO_SPAN, &stashes, NULL);
	bool is_there = strstr(buf_text(&stashes), id) != NULL;

	buf_release(&stashes);
	return is_there ||
	       git_try(git, WORDS("update-ref", "--create-reflog", "-m", REASON, STASH, id),
		       NO_SPAN, NULL, error);
}

/* The commit that the ref had gets a ref of its own, unless a branch still leads to it. */
static bool keep_reachable(const struct plan *plan, const struct git *git, const char *id,
			   const char *wanted, struct buf *error)
{
	char *ref = xformat(KEPT_REFS "%.*s", SHORT_ID_LEN, id);
	bool needs_ref = *id && !strchr(id, ' ') &&
			 !git_try(git, WORDS("merge-base", "--is-ancestor", id, wanted), NO_SPAN,
				  NULL, NULL);
	bool is_kept =
		!needs_ref || git_try(git, WORDS("update-ref", ref, id), NO_SPAN, NULL, error);

	if (needs_ref && is_kept)
		report_add(plan->report->commits, "%s", ref);
	free(ref);
	return is_kept;
}

static bool set_ref(const struct plan *plan, const struct git *git, const char *ref,
		    const char *now, const char *wanted, struct buf *error)
{
	bool is_symbolic = span_starts_with(span_of(wanted), "ref: ");
	const char *target = is_symbolic ? wanted + strlen("ref: ") : wanted;

	if (!keep_reachable(plan, git, now, target, error))
		return false;
	return git_try(git,
		       is_symbolic ? WORDS("symbolic-ref", "-m", REASON, ref, target)
		       : *wanted   ? WORDS("update-ref", "--no-deref", "-m", REASON, ref, wanted)
				   : WORDS("update-ref", "--no-deref", "-d", ref),
		       NO_SPAN, NULL, error);
}

/* The settings, or the sign of a merge, cherry-pick or rebase that is under way. A rebase can be
 * ended, but not brought back. */
static bool set_file(const struct repository *repository, const char *name, const char *wanted)
{
	char *path = xformat("%s/%.*s", repository->git_dir, (int)strcspn(name, "/"), name);
	int fd = open(repository->git_dir, O_RDONLY | O_CLOEXEC);
	struct stat status = { .st_mode = 0644 };
	bool is_set = !*wanted;

	if (is_set) {
		file_remove_tree(path);
		unlinkat(fd, "MERGE_MSG", 0);
	} else if (!strchr(name, '/')) {
		stat(path, &status);
		is_set = file_replace_at(fd, name, span_of(wanted), true) == 0 &&
			 chmod(path, status.st_mode & 0777) == 0;
	}
	file_close(&fd);
	free(path);
	return is_set;
}

static void report_outcome(const struct plan *plan, const json_t *change, const char *key,
			   bool succeeded, struct buf *error)
{
	if (succeeded)
		report_key(plan->report->restored, change, key);
	else if (error->len)
		report_add(plan->report->failed, "git's %s (%s)", *key == '/' ? "index" : key,
			   error->data);
	else
		report_key(plan->report->lost, change, key);
	buf_release(error);
}

static void restore(const struct plan *plan, json_t *change)
{
	struct buf entries = { 0 }, error = { 0 };
	struct repository repository;
	const char *key;
	json_t *value;

	repository_open(&repository, plan->store, json_get_string(change, "top", ""));
	/* With a work tree that has none of the project's files, git runs no filter on them. */
	const struct git git = { .git_dir = repository.git.git_dir,
				 .work_tree = plan->store->path };

	json_object_foreach (json_object_get(change, "wanted"), key, value) {
		const char *now = value_of(change, "now", key), *wanted = json_string_value(value);

		if (!repository.git_dir || !strcmp(now, wanted) ||
		    (!strcmp(key, STASH) && !*wanted))
			continue;
		if (*key == '/') {
			add_index_entries(&entries, key + 1, now, wanted);
			check_file_beside(plan, &repository, key + 1);
			continue;
		}
		bool is_set = !strcmp(key, STASH) ? set_stash(&git, wanted, &error)
			      : is_ref(key) || !strcmp(key, STATE_HEAD)
				      ? set_ref(plan, &git, key, now, wanted, &error)
				      : set_file(&repository, key, wanted);
		report_outcome(plan, change, key, is_set, &error);
	}
	if (entries.len)
		report_outcome(plan, change, "/",
			       git_try(&git, WORDS("update-index", "-z", "--index-info"),
				       buf_span(&entries), NULL, &error),
			       &error);
	buf_release(&entries);
	repository_close(&repository);
}

void git_state_restore(const struct plan *plan, json_t *repositories)
{
	const char *identity;
	json_t *change;

	json_object_foreach (repositories, identity, change)
		if (!json_get_flag(change, "missing") && !json_get_flag(change, "goes"))
			restore(plan, change);
}

void git_state_report_losses(const struct plan *plan, json_t *repositories)
{
	const char *identity;
	json_t *change;

	json_object_foreach (repositories, identity, change) {
		const char *top = json_get_string(change, "wantedTop", "");

		if (!plan->backwards || !json_get_flag(change, "missing") ||
		    json_get_flag(change, "goes"))
			continue;
		if (json_object_size(json_object_get(change, "wanted")) ||
		    !read_state_at(plan->store, top, json_object_get(change, "now")))
			report_add(plan->report->lost, "%s.git/", top);
	}
}
