#include "undo.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/output.h"
#include "git_restore.h"
#include "patch.h"
#include "project.h"
#include "restore.h"
#include "session/path.h"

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
	struct store store;
	struct plan plan = { .store = &store };

	store_open(&store, json_get_string(run, "store", ""));
	plan_make(&plan, steps, undo->session.path);
	patch_write(&plan, patch);
	store_close(&store);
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
	}
	report_say(EDITED, "the diff includes what others changed during the run in ", "");
	if (output_write(STDOUT_FILENO, buf_span(&patch)) < 0)
		output_failed(errno);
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

/* Stores all that is about to be removed or overwritten, as the step that would reverse the change.
 */
static void keep_what_goes(struct undo *undo, const json_t *run, const struct plan *plan,
			   const struct tasks *tasks, const struct git_change *repositories)
{
	const struct session *session = &undo->session;
	struct listing changes = { 0 };

	tasks_list_reverse(tasks, &changes);
	git_state_list_reverse(plan->store, repositories, &changes);
	json_array_append_new(undo->runs.restores,
			      json_pack("{s:O, s:s, s:o, s:I, s:b}", "store",
					json_object_get(run, "store"), "leaf",
					session->entries[session->entry_count - 1].id, "changes",
					store_keep(plan->store, &changes), "time",
					(json_int_t)clock_wall_ms(), "redo", !plan->backwards));
	runs_save(&undo->runs);
}

static void tell_outcomes(const struct plan *plan, const char *session)
{
	const char *prefix = getenv("PI_CTL_COMMAND_PREFIX"),
		   *place = xformat(" in %s", plan->store->directory);

	if (!prefix)
		prefix = xformat("pi-ctl -s %s ", session_path_as_typed(session));
	report_say(RESTORED, "restored ", place);
	report_say(REMOVED, "removed ", place);
	report_say(TAKEN_BACK,
		   xformat("in %s, took back every change %s to ", plan->store->directory,
			   plan->is_late ? "made during or since that run, whose end was not seen,"
					 : "made during that run"),
		   xformat("; '%sredo' brings those changes back, in case you made one yourself",
			   prefix));
	report_say(KEPT, "the commits that left their branch or the stash are kept as ", "");
	report_say(LEFT, "left as it is: ", "");
	report_say(LOST, "not restored, as no copy was kept of ",
		   "; ignored folders, .git and large files are not kept");
	report_say(STRAY, "not moved back: ",
		   "; it seems that the run took each from an ignored folder or from outside the "
		   "project");
	report_say(FAILED, "not restored: ", "; mend that, and try again");
}

static void restore_project(struct undo *undo, const json_t *run, const json_t *steps,
			    bool backwards)
{
	struct store store;
	struct plan plan = { .store = &store, .backwards = backwards };
	struct tasks tasks;

	store_open(&store, json_get_string(run, "store", ""));
	project_enter(&store, run, undo->session.path);
	plan_make(&plan, steps, undo->session.path);
	const struct git_change *repositories = git_state_check(&plan);

	tasks_make(&tasks, &plan,
		   find_restore(undo, undo->session.entry_count - 1, !backwards) != NULL);
	if (undo->force)
		report_clear(EDITED);
	report_say(
		EDITED,
		"nothing was changed, because that would lose the edits that were made later to ",
		xformat(" in %s; revert those edits first, or add --force", store.directory));
	if (!report_has(EDITED)) {
		keep_what_goes(undo, run, &plan, &tasks, repositories);
		git_restore(&plan, repositories);
		restore_files(&tasks, &plan);
		git_state_report_losses(&store, repositories);
		tell_outcomes(&plan, undo->session.path);
	}
	store_close(&store);
}

/* The files go first: if the transcript then can't follow, the command can be given again. */
static int move(struct undo *undo, size_t leaf, bool backwards)
{
	struct buf error = { 0 };
	size_t before, next = 0;
	const json_t *run;
	json_t *runs = runs_of_branch(&undo->runs, &undo->session, leaf, false, &before);
	json_t *steps = take_steps(runs, &next, &run);
	json_t *undone = backwards ? NULL : find_restore(undo, leaf, false);

	if (next < json_array_size(runs))
		die(EXIT_ERROR, "the last prompt was run in more than one directory");
	/* A redo reverses what the undo did. An undo of the first format left no record of that. */
	if (run)
		restore_project(undo, run, undone ? json_pack("[O]", undone) : steps, backwards);
	if (report_has(EDITED) || report_has(FAILED))
		return EXIT_ERROR;
	if (backwards && !report_has(RESTORED) && !report_has(REMOVED) && !report_has(TAKEN_BACK))
		complain("only the transcript goes back: no file was restored, and undo does not "
			 "see what a command did in an ignored folder or outside the project");
	if (!session_branch(&undo->session, backwards ? before : leaf, backwards ? "undo" : "redo",
			    NULL, &error) ||
	    !session_sync(&undo->session, &error))
		die(EXIT_ERROR, "the files are restored, but not the transcript: %s", error.data);
	return report_has(LOST) || report_has(STRAY) ? EXIT_ERROR : EXIT_OK;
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
	     at = session->entries[at].parent)
		if (json_member_is(session_parse_line(session, &session->entries[at]), "customType",
				   "pi-toolkit.undo"))
			return move(undo, at - 1, false);
	die(EXIT_ERROR, "there is nothing to redo");
}
