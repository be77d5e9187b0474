#include "task.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "look.h"
#include "scan.h"

static bool is_closed_folder(const struct item *item)
{
	return S_ISDIR(item->mode) && item->unkept;
}

static bool is_git_folder(const char *path)
{
	const char *slash = strrchr(path, '/');

	return !strcmp(slash ? slash + 1 : path, ".git");
}

struct task *tasks_find(struct tasks *tasks, const char *path)
{
	const struct item *item = listing_find(&tasks->paths, path);

	return item ? &tasks->all[item - tasks->paths.items] : NULL;
}

static void look_at_paths(struct tasks *tasks, struct plan *plan)
{
	tasks->all = xcalloc(plan->wanted.count + 1, sizeof(*tasks->all));
	for (size_t at = 0; at < plan->wanted.count; at++) {
		const struct item *expected = &plan->expected.items[at];
		struct task *task = &tasks->all[tasks->count];

		if (items_are_same(expected, &plan->wanted.items[at]))
			continue;
		listing_add(&tasks->paths, expected);
		task->wanted = plan->wanted.items[at];
		tasks->count++;
		task->now = look_at(plan->store, task->wanted.path, expected);
		if (S_ISDIR(task->now.mode)) {
			task->now.unkept = is_closed_folder(expected);
			look_store_file_or_folder(plan->store, &task->now);
		} else if (task->now.size <= KEPT_SIZE_MAX || expected->blob) {
			look_store(plan->store, &task->now);
		}
		task->is_done = items_are_same(&task->now, &task->wanted);
	}
}

static bool can_be_moved(const struct task *source, const struct item *wanted)
{
	if (source->is_source || !items_are_one(&source->now, wanted))
		return false;
	return wanted->unkept || (!S_ISDIR(wanted->mode) && !source->wanted.mode &&
				  items_have_same_content(&source->now, wanted));
}

/* A move keeps what a copy can't: content that was never stored, hard links and attributes. */
static void find_moves(struct tasks *tasks)
{
	struct listing movable = { 0 };

	FOR_EACH_TASK (task, tasks)
		if (task->now.mode && !task->is_done)
			listing_add(&movable, &task->now);
	FOR_EACH_TASK (task, tasks) {
		const struct item *found = listing_find_identity(&movable, task->wanted.identity);
		struct task *source = found ? tasks_find(tasks, found->path) : task;

		if (source == task || task->is_done || !can_be_moved(source, &task->wanted))
			continue;
		task->source = source;
		source->is_source = true;
		source->now.unkept |= S_ISDIR(source->now.mode);
	}
}

static void find_losses(struct tasks *tasks)
{
	FOR_EACH_TASK (task, tasks) {
		const struct item *found = task->source ? &task->source->now : &task->now;

		if (task->is_done || !task->wanted.unkept ||
		    items_have_same_content(found, &task->wanted))
			continue;
		report_add(LOST, "%s%s", task->wanted.path, S_ISDIR(task->wanted.mode) ? "/" : "");
		task->is_done = !task->source;
		/* It moves back as it is now, and a redo must expect that. */
		task->wanted.size = found->size;
		task->wanted.modified_ns = found->modified_ns;
	}
}

/* A file that is older than the run, and that the project did not have, was moved in from an
 * ignored folder or from outside. It is the only copy, so it stays unless it is in the way. */
static void find_strays(struct tasks *tasks, struct plan *plan)
{
	FOR_EACH_TASK (task, tasks) {
		const struct item *now = &task->now;

		if (task->is_done || !now->mode || strstr(now->path, ".git/") ||
		    (S_ISDIR(now->mode) && !now->unkept) ||
		    listing_find_identity(&plan->wanted, now->identity) ||
		    !look_is_older(plan->store, now->path, plan->start_ms))
			continue;
		task->is_done = !task->wanted.mode;
		report_add(STRAY, "%s (%s)", now->path,
			   task->is_done ? "left here" : "now only in 'pi-checkpoint saved'");
	}
}

/* A folder that was never looked into has to go if it is a new repository's, or is in the way.
 * After a loss it stays, as it may hold what is left of the lost files. */
static bool must_be_emptied(const struct task *task)
{
	if (task->is_done || task->is_source || !is_closed_folder(&task->now))
		return false;
	if (!task->wanted.mode)
		return is_git_folder(task->now.path) && !report_has(LOST);
	return task->source || !S_ISDIR(task->wanted.mode);
}

/* Adds what such folders hold to the plan. Returns whether there was anything. */
static bool plan_to_empty_folders(struct tasks *tasks, struct plan *plan)
{
	struct scan scan = { .store = plan->store, .known = &plan->expected };
	bool found_one = false;

	FOR_EACH_TASK (task, tasks) {
		if (!must_be_emptied(task))
			continue;
		struct item *expected = listing_find(&plan->expected, task->now.path);

		item_assign(expected, &task->now);
		expected->unkept = false;
		scan_whole_folder(&scan, task->now.path);
		found_one = true;
	}
	for (size_t at = 0; at < scan.found.count; at++) {
		struct item *item = &scan.found.items[at];

		if (listing_find(&plan->wanted, item->path))
			continue;
		listing_add(&plan->expected, item);
		listing_add(&plan->wanted, &(struct item){ .path = item->path });
	}
	listing_sort(&plan->expected);
	listing_sort(&plan->wanted);
	return found_one;
}

/* Whether a restore that was cut short can have left the path as it is. */
static bool is_half_done(const struct store *store, const struct item *now)
{
	struct stat status;

	return !now->mode || S_ISDIR(now->mode) ||
	       (fstatat(store->directory_fd, now->path, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
		status.st_nlink > 1);
}

static bool is_as_expected(const struct task *task, const struct item *expected)
{
	/* A folder that goes, or that only has to be there, may have any permissions. */
	if (S_ISDIR(task->now.mode) && !task->wanted.unkept &&
	    S_ISDIR(expected->mode) != S_ISDIR(task->wanted.mode))
		return S_ISDIR(expected->mode) || !expected->mode;
	return items_are_same(&task->now, expected);
}

static void check_parents(struct tasks *tasks, const struct plan *plan, const struct task *task)
{
	char *obstacle = look_for_obstacle(plan->store, task->now.path);

	if (obstacle && !tasks_find(tasks, obstacle) && look_at(plan->store, obstacle, NULL).mode)
		report_add(EDITED, "%s", obstacle);
}

static void check_contents(struct tasks *tasks, struct plan *plan, const struct task *folder)
{
	struct scan scan = { .store = plan->store, .known = &plan->expected };

	scan_whole_folder(&scan, folder->now.path);
	for (size_t at = 0; at < scan.found.count; at++)
		if (!tasks_find(tasks, scan.found.items[at].path))
			report_add(EDITED, "%s", scan.found.items[at].path);
}

static void check(struct tasks *tasks, struct plan *plan, bool resumes)
{
	for (size_t at = 0; at < tasks->count; at++) {
		struct task *task = &tasks->all[at];
		bool replaces_folder = S_ISDIR(task->now.mode) && !task->is_source &&
				       task->wanted.mode && !S_ISDIR(task->wanted.mode);

		if (task->is_done)
			continue;
		if (!is_as_expected(task, &tasks->paths.items[at]) &&
		    !(resumes && is_half_done(plan->store, &task->now)))
			report_add(EDITED, "%s", task->now.path);
		if (task->wanted.mode)
			check_parents(tasks, plan, task);
		if (replaces_folder)
			check_contents(tasks, plan, task);
	}
}

/* Nothing is removed or overwritten that the store lacks, whatever its size. */
static void store_what_goes(struct tasks *tasks, struct plan *plan)
{
	FOR_EACH_TASK (task, tasks) {
		if (task->is_done || task->is_source || S_ISDIR(task->now.mode) ||
		    items_have_same_content(&task->now, &task->wanted))
			continue;
		look_store(plan->store, &task->now);
		if (task->now.unkept) {
			report_add(FAILED, "%s (it cannot be read, to keep a copy)",
				   task->now.path);
			task->is_done = true;
		}
	}
}

void tasks_make(struct tasks *tasks, struct plan *plan, bool resumes)
{
	for (bool again = true; again;) {
		*tasks = (struct tasks){ 0 };
		look_at_paths(tasks, plan);
		find_moves(tasks);
		find_losses(tasks);
		if (plan->backwards)
			find_strays(tasks, plan);
		again = plan_to_empty_folders(tasks, plan);
	}
	check(tasks, plan, resumes);
	store_what_goes(tasks, plan);
}

void tasks_list_reverse(const struct tasks *tasks, struct listing *changes)
{
	FOR_EACH_TASK (task, tasks) {
		struct item now = task->now;

		if (task->is_done)
			continue;
		/* A folder that is not moved goes only if it is empty, so it can be made again. */
		now.unkept &= !S_ISDIR(now.mode) || task->is_source;
		listing_add(changes, &task->wanted);
		listing_add(changes, &now);
	}
}
