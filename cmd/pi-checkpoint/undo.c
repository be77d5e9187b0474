#include "undo.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/output.h"
#include "git_restore.h"
#include "git_state.h"
#include "patch.h"
#include "project.h"
#include "restore.h"

enum { NAMED_MAX = 20 };

/* A new array of the steps of the runs from *next on that share a store; moves *next past them.
 * *run is the first of them that has steps. Empty if no run is left that has any. */
static json_t *take_steps(const json_t *runs, size_t *next, const json_t **run)
{
	json_t *steps = json_array();

	for (*run = NULL; *next < json_array_size(runs); ++*next) {
		const json_t *candidate = json_array_get(runs, *next);
		json_t *own = json_object_get(candidate, "steps");

		if (!json_array_size(own))
			continue;
		if (*run && !json_member_is(candidate, "store", json_get_string(*run, "store", "")))
			break;
		*run = *run ? *run : candidate;
		json_array_extend(steps, own);
	}
	return steps;
}

static void add_patch(const struct undo *undo, const json_t *run, const json_t *steps,
		      struct buf *patch)
{
	struct report report = report_new();
	struct store store;
	struct plan plan = { &store, &report, .session_path = undo->session.path };

	store_open(&store, json_get_string(run, "store", ""));
	plan_add_steps(&plan, steps);
	patch_write(&plan, patch);
	report_say(report.edited, NAMED_MAX,
		   "the diff includes what others changed during the run in ", "");
	plan_release(&plan);
	store_close(&store);
	report_release(&report);
}

int undo_show_diff(struct undo *undo)
{
	struct buf patch = { 0 };
	const json_t *run;
	size_t before;
	json_t *runs = runs_of_branch(&undo->runs, &undo->session, undo->session.entry_count - 1,
				      undo->all, &before);

	for (size_t next = 0; next < json_array_size(runs);) {
		json_t *steps = take_steps(runs, &next, &run);

		if (run)
			add_patch(undo, run, steps, &patch);
		json_decref(steps);
	}
	if (output_write(STDOUT_FILENO, buf_span(&patch)) < 0)
		output_failed(errno);
	buf_release(&patch);
	json_decref(runs);
	return EXIT_OK;
}

/* The first attempt at the latest undo or redo that began at an entry; NULL if there was none. Only
 * the first attempt saw all files as they were. */
static json_t *find_restore(const struct undo *undo, size_t leaf, bool is_redo)
{
	json_t *restore;
	size_t index;

	json_array_foreach (undo->runs.restores, index, restore)
		if (json_member_is(restore, "leaf", undo->session.entries[leaf].id) &&
		    json_get_flag(restore, "redo") == is_redo)
			return restore;
	return NULL;
}

/* Stores all that is about to be removed or overwritten, and notes where it is. */
static void keep_what_goes(struct undo *undo, const struct plan *plan, const struct tasks *tasks,
			   json_t *repositories)
{
	const struct session *session = &undo->session;
	struct listing changes = { 0 };

	tasks_list_reverse(tasks, &changes);
	json_array_append_new(undo->runs.restores,
			      json_pack("{s:s, s:s, s:o, s:I, s:b, s:o}", "store",
					plan->store->name, "leaf",
					session->entries[session->entry_count - 1].id, "changes",
					store_keep(plan->store, &changes), "time",
					(json_int_t)clock_wall_ms(), "redo", !plan->backwards,
					"skipped", git_state_list_skipped(repositories)));
	runs_save(&undo->runs);
	listing_release(&changes);
}

static void carry_out(struct undo *undo, struct plan *plan, const json_t *undone)
{
	bool resumes = find_restore(undo, undo->session.entry_count - 1, !plan->backwards) != NULL;
	json_t *repositories = git_state_check(plan, json_object_get(undone, "skipped"));
	struct tasks tasks = { 0 };

	tasks_make(&tasks, plan, resumes);
	if (undo->force)
		json_object_clear(plan->report->edited);
	if (!json_object_size(plan->report->edited)) {
		keep_what_goes(undo, plan, &tasks, repositories);
		git_restore(plan, repositories);
		restore_files(&tasks, plan);
		git_state_report_losses(plan, repositories);
	}
	tasks_release(&tasks);
	json_decref(repositories);
}

static void tell_restored(const struct plan *plan, bool is_late)
{
	const struct report *report = plan->report;
	json_t *sure = json_object(), *unsure = json_object(), *unused;
	char *place = xformat(" in %s", plan->store->directory);
	const char *prefix = getenv("PI_CTL_COMMAND_PREFIX");
	char *advice = xformat("; '%sredo' brings them back, if one was yours",
			       prefix ? prefix : "pi-ctl ");
	const char *name;

	json_object_foreach (report->restored, name, unused)
		report_add(plan->backwards && json_object_get(report->unsure, name) ? unsure : sure,
			   "%s", name);
	report_say(sure, NAMED_MAX, "restored ", place);
	char *lead = xformat("in %s, took back every change %s to ", plan->store->directory,
			     is_late ? "during or since that run, whose end was not seen,"
				     : "by a command during that run");
	report_say(unsure, NAMED_MAX, lead, advice);
	report_say(report->commits, NAMED_MAX,
		   "the commits that left their branch or the stash are kept as ", "");
	report_say(report->left, NAMED_MAX, "left as it is: ", "");
	report_say(report->lost, SIZE_MAX, "not restored, as no copy was kept of ",
		   "; ignored folders, .git and large files are not kept");
	report_say(report->strays, SIZE_MAX, "not moved back: ",
		   "; it seems that the run took each from an ignored folder or from outside the "
		   "project");
	report_say(report->failed, SIZE_MAX, "not restored: ", "; mend that, and try again");
	json_decref(sure);
	json_decref(unsure);
	free(lead);
	free(advice);
	free(place);
}

/* `undone`, for a redo, is what the undo did to the files. */
static void restore_project(struct undo *undo, const json_t *run, const json_t *steps,
			    const json_t *undone, struct plan *plan)
{
	bool is_late = false;

	store_open(plan->store, json_get_string(run, "store", ""));
	project_enter(plan->store, run, undo->session.path);
	plan_add_steps(plan, steps);
	if (undone) {
		json_t *reverse = json_pack("[O]", undone);

		plan_drop_files(plan);
		plan_add_steps(plan, reverse);
		json_decref(reverse);
	}
	carry_out(undo, plan, undone);
	for (size_t i = 0; i < json_array_size(steps); i++)
		is_late |= json_get_flag(json_array_get(steps, i), "late");
	char *place =
		xformat(" in %s; revert those edits first, or add --force", plan->store->directory);
	report_say(
		plan->report->edited, NAMED_MAX,
		"nothing was changed, because that would lose the edits that were made later to ",
		place);
	if (!json_object_size(plan->report->edited))
		tell_restored(plan, is_late);
	free(place);
	plan_release(plan);
	store_close(plan->store);
}

/* The files go first: if the transcript then can't follow, the command can be given again. */
static int move(struct undo *undo, size_t leaf, bool backwards)
{
	struct report report = report_new();
	struct buf error = { 0 };
	struct store store;
	struct plan plan = { &store, &report, undo->session.path, .backwards = backwards };
	size_t before, next = 0;
	const json_t *run;
	json_t *runs = runs_of_branch(&undo->runs, &undo->session, leaf, false, &before);
	json_t *steps = take_steps(runs, &next, &run);

	if (next < json_array_size(runs))
		die(EXIT_ERROR, "the last prompt was run in more than one directory");
	if (run)
		restore_project(undo, run, steps,
				backwards ? NULL : find_restore(undo, leaf, false), &plan);
	if (backwards && !json_object_size(report.restored) && !json_object_size(report.edited) &&
	    !json_object_size(report.failed))
		complain("only the transcript goes back: no file was restored, and undo does not "
			 "see "
			 "what a command did in an ignored folder or outside the project");
	bool is_finished = !json_object_size(report.edited) && !json_object_size(report.failed);
	bool is_whole = !json_object_size(report.lost) && !json_object_size(report.strays);
	int status = is_finished && is_whole ? EXIT_OK : EXIT_ERROR;

	if (is_finished && (!session_branch(&undo->session, backwards ? before : leaf,
					    backwards ? "undo" : "redo", NULL, &error) ||
			    !session_sync(&undo->session, &error)))
		die(EXIT_ERROR, "the files are restored, but not the transcript: %s", error.data);
	report_release(&report);
	json_decref(steps);
	json_decref(runs);
	return status;
}

int undo_go_back(struct undo *undo)
{
	return move(undo, undo->session.entry_count - 1, true);
}

/* A redo goes on from the entry that was the leaf before the undo. So a second redo finds the undo
 * before that one. A shell line that the user ran to look at the result does not stand in the way.
 */
int undo_go_forward(struct undo *undo)
{
	const struct session *session = &undo->session;

	for (size_t at = session->entry_count - 1;
	     at != NO_ENTRY &&
	     (session->entries[at].role == ROLE_NONE || session->entries[at].role == ROLE_OTHER);
	     at = session->entries[at].parent) {
		json_t *entry = session_parse_line(session, &session->entries[at]);
		bool is_undo = json_member_is(entry, "customType", "pi-toolkit.undo");

		json_decref(entry);
		if (is_undo)
			return move(undo, at - 1, false);
	}
	die(EXIT_ERROR, "there is nothing to redo");
}
