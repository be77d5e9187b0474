#include "git_state.h"

#include "base/alloc.h"
#include "base/dirs.h"
#include "repository.h"

bool git_state_is_ref(const char *key)
{
	return span_starts_with(span_of(key), "refs/");
}

bool git_state_is_stash(const char *key)
{
	return span_starts_with(span_of(key), STATE_STASH);
}

void git_state_report_key(enum outcome outcome, const struct git_change *change, const char *key)
{
	report_add(outcome, "git's %s%s%s",
		   *key == '/'               ? "index"
		   : git_state_is_stash(key) ? "stash"
					     : key,
		   *change->top ? " of " : "", change->top);
}

static void add_key(const struct git_change *change, const char *key, const json_t *from,
		    const json_t *to)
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
	if (!json_object_get(change->wanted, key))
		json_object_set_new_nocheck(change->expected, key, json_string_nocheck(old));
	else if (strcmp(json_get_string(change->wanted, key, ""), old) != 0)
		git_state_report_key(EDITED, change, key);
	json_object_set_new_nocheck(change->wanted, key, json_string_nocheck(new));
}

static void add_pair(struct store *store, struct git_change **link, const struct item *pair)
{
	struct span identity = dirs_parent(span_of(pair->path));
	json_t *from = json_object(), *to = json_object(), *unused;
	const char *key;

	repository_read_state(store, &pair[0], from);
	repository_read_state(store, &pair[1], to);
	while (*link && !span_equal((*link)->identity, identity))
		link = &(*link)->next;
	if (!*link) {
		*link = xmalloc(sizeof(**link));
		**link = (struct git_change){ identity,
					      json_object(),
					      json_object(),
					      json_object(),
					      .top = xstrdup(json_get_string(from, STATE_TOP, "")),
					      .wanted_top = "",
					      .is_missing = !pair[0].mode };
	}
	struct git_change *change = *link;

	change->goes = !pair[1].mode;
	if (!change->goes)
		change->wanted_top = xstrdup(json_get_string(to, STATE_TOP, ""));
	if (json_object_get(to, STATE_HEAD))
		change->base = json_incref(to);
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
	struct repository repository = repository_open(store, top);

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
static void list_own_commits(const struct plan *plan, const struct git *git,
			     const struct git_change *change, struct buf *commits)
{
	char *until = xformat("--until=@%lld +0000", (long long)plan->end_ms / 1000 + 1);
	struct buf tips = { 0 }, fetched = { 0 };
	const char *key;
	json_t *value;

	json_object_foreach (change->expected, key, value)
		add_tip(&tips, "", key, json_string_value(value));
	if (!tips.len)
		return;
	json_object_foreach (change->base, key, value)
		add_tip(&tips, "^", key, json_string_value(value));
	git_try(git,
		WORDS("rev-list", "--walk-reflogs", "-E", "--grep-reflog=^(pull|fetch)", until,
		      "--remotes"),
		NO_SPAN, &fetched, NULL);
	for (struct span rest = buf_span(&fetched), id; span_next_line(&rest, &id);)
		buf_printf(&tips, "^%.*s\n", (int)id.len, id.data);
	git_try(git, WORDS("rev-list", "--ignore-missing", "--stdin"), buf_span(&tips), commits,
		NULL);
}

/* A ref that the undo leaves alone must have none of those commits. */
static void check_commits(const struct plan *plan, const struct git_change *change)
{
	const struct git git = repository_open(plan->store, change->top).git;
	struct buf commits = { 0 }, refs = { 0 };

	list_own_commits(plan, &git, change, &commits);
	for (struct span ids = buf_span(&commits), id; span_next_line(&ids, &id);
	     buf_clear(&refs)) {
		git_try(&git,
			WORDS("for-each-ref", "--format=%(refname)", "--contains", span_copy(id),
			      "refs/heads", "refs/remotes", "refs/tags"),
			NO_SPAN, &refs, NULL);
		for (struct span rest = buf_span(&refs), ref; span_next_line(&rest, &ref);)
			if (!json_object_getn(change->wanted, ref.data, ref.len))
				report_add(EDITED, "%s (it has the run's commit %.*s)",
					   span_copy(ref), SHORT_ID_LEN, id.data);
	}
}

static void check(const struct plan *plan, struct git_change *change)
{
	const char *key;
	json_t *value;

	/* An attempt that was cut short may have moved or removed the repository already. */
	if (!read_state_at(plan->store, change->top, change->now)) {
		if (change->goes)
			return;
		change->top = change->wanted_top;
		read_state_at(plan->store, change->top, change->now);
	}
	json_object_foreach (change->wanted, key, value) {
		const char *now = json_get_string(change->now, key, "");

		if (strcmp(now, json_string_value(value)) != 0 &&
		    !json_member_is(change->expected, key, now))
			git_state_report_key(EDITED, change, key);
	}
	if (plan->backwards && !change->goes)
		check_commits(plan, change);
	/* A branch, tag or stash that was made since would go with the repository. */
	json_object_foreach (change->now, key, value)
		if (change->goes && (git_state_is_ref(key) || git_state_is_stash(key)) &&
		    !span_starts_with(span_of(key), "refs/remotes/") &&
		    !*json_get_string(change->expected, key, ""))
			git_state_report_key(EDITED, change, key);
}

struct git_change *git_state_check(const struct plan *plan)
{
	struct git_change *changes = NULL;

	for (size_t at = 0; at + 1 < plan->repositories.count; at += 2)
		add_pair(plan->store, &changes, &plan->repositories.items[at]);
	for (struct git_change *change = changes; change; change = change->next)
		if (!change->is_missing)
			check(plan, change);
	return changes;
}

/* A repository that comes or goes does so as files. */
void git_state_list_reverse(struct store *store, const struct git_change *changes,
			    struct listing *pairs)
{
	for (const struct git_change *change = changes; change; change = change->next) {
		struct item item = { .path = dirs_join(change->identity, "state"),
				     .mode = S_IFREG };
		json_t *then = json_copy(change->now);

		if (change->goes || !json_object_size(then))
			continue;
		json_object_update(then, change->wanted);
		json_object_set_new(then, STATE_TOP, json_string_nocheck(change->wanted_top));
		repository_write_state(store, then, &item);
		listing_add(pairs, &item);
		repository_write_state(store, change->now, &item);
		listing_add(pairs, &item);
	}
}

void git_state_report_losses(struct store *store, const struct git_change *changes)
{
	for (const struct git_change *change = changes; change; change = change->next)
		if (change->is_missing && !change->goes &&
		    (json_object_size(change->wanted) ||
		     !read_state_at(store, change->wanted_top, change->now)))
			report_add(LOST, "%s.git/", change->wanted_top);
}
