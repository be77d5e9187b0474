#include "git_state.h"

#include "repository.h"

const char *git_state_value(const json_t *change, const char *state, const char *key)
{
	return json_get_string(json_object_get(change, state), key, "");
}

static void set_value(json_t *change, const char *state, const char *key, const char *value)
{
	json_object_set_new_nocheck(json_object_get(change, state), key,
				    json_string_nocheck(value));
}

bool git_state_is_ref(const char *key)
{
	return span_starts_with(span_of(key), "refs/");
}

bool git_state_is_stash(const char *key)
{
	return span_starts_with(span_of(key), STATE_STASH);
}

void git_state_report_key(enum outcome outcome, const json_t *change, const char *key)
{
	const char *top = json_get_string(change, "top", "");

	report_add(outcome, "git's %s%s%s",
		   *key == '/'               ? "index"
		   : git_state_is_stash(key) ? "stash"
					     : key,
		   *top ? " of " : "", top);
}

static void add_key(json_t *change, const char *key, const json_t *from, const json_t *to)
{
	const char *old = json_get_string(from, key, ""), *new = json_get_string(to, key, "");

	if (!strcmp(old, new) || !strcmp(key, STATE_TOP) ||
	    span_starts_with(span_of(key), "refs/remotes/"))
		return;
	if (git_state_is_ref(key) &&
	    (strstr(old, STATE_ELSEWHERE) || strstr(new, STATE_ELSEWHERE))) {
		report_add(LEFT, "git's %s (another worktree's)", key);
		return;
	}
	if (!json_object_get(json_object_get(change, "wanted"), key))
		set_value(change, "expected", key, old);
	else if (strcmp(git_state_value(change, "wanted", key), old) != 0)
		git_state_report_key(EDITED, change, key);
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
		add_key(change, key, from, to);
	json_object_foreach (to, key, unused)
		if (pair[0].mode && !json_object_get(from, key))
			add_key(change, key, from, to);
	json_decref(from); /* each may hold a whole index */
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
	return found.count > 0;
}

/* Appends a line with the commit that a ref, or a detached HEAD, names. */
static void add_tip(struct buf *lines, const char *lead, const char *key, const char *value)
{
	if (*value && (git_state_is_ref(key) || (!strcmp(key, STATE_HEAD) && !strchr(value, ' '))))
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
}

static void check_commit(const struct git *git, const json_t *change, const char *id)
{
	struct buf refs = { 0 };

	git_try(git,
		WORDS("for-each-ref", "--format=%(refname)", "--contains", id, "refs/heads",
		      "refs/remotes", "refs/tags"),
		NO_SPAN, &refs, NULL);
	for (struct span rest = buf_span(&refs), ref; span_next_line(&rest, &ref);)
		if (!json_object_getn(json_object_get(change, "wanted"), ref.data, ref.len))
			report_add(EDITED, "%.*s (it has the run's commit %.*s)", (int)ref.len,
				   ref.data, SHORT_ID_LEN, id);
}

static void check_commits(const struct plan *plan, json_t *change)
{
	struct repository repository;
	struct buf commits = { 0 };

	repository_open(&repository, plan->store, json_get_string(change, "top", ""));
	list_own_commits(plan, &repository.git, change, &commits);
	for (struct span rest = buf_span(&commits), line; span_next_line(&rest, &line);)
		check_commit(&repository.git, change, span_copy(line));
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
		const char *value = git_state_value(change, "now", key);

		if (strcmp(value, json_string_value(wanted)) != 0 &&
		    strcmp(value, git_state_value(change, "expected", key)) != 0)
			git_state_report_key(EDITED, change, key);
	}
	if (!json_get_flag(change, "goes")) {
		if (plan->backwards)
			check_commits(plan, change);
		return;
	}
	/* A branch, tag or stash that was made since would go with the repository. */
	json_object_foreach (now, key, wanted)
		if ((git_state_is_ref(key) || git_state_is_stash(key)) &&
		    !span_starts_with(span_of(key), "refs/remotes/") &&
		    !*git_state_value(change, "expected", key))
			git_state_report_key(EDITED, change, key);
}

/* A repository that comes or goes does so as files. */
void git_state_list_reverse(const struct plan *plan, json_t *repositories, struct listing *changes)
{
	const char *identity;
	json_t *change;

	json_object_foreach (repositories, identity, change) {
		json_t *now = json_object_get(change, "now"), *then = json_copy(now);
		struct item item = { .path = xformat("%s/state", identity), .mode = S_IFREG };

		if (json_get_flag(change, "missing") || json_get_flag(change, "goes") ||
		    !json_object_size(now))
			continue;
		json_object_update(then, json_object_get(change, "wanted"));
		json_object_set(then, STATE_TOP, json_object_get(change, "wantedTop"));
		repository_write_state(plan->store, then, &item);
		listing_add(changes, &item);
		repository_write_state(plan->store, now, &item);
		listing_add(changes, &item);
	}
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
			report_add(LOST, "%s.git/", top);
	}
}
