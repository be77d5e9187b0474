/* pi-ctl prune: removes the finished sessions of the state folder that are old enough. */
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/dirs.h"
#include "base/options.h"
#include "base/output.h"
#include "ctl.h"
#include "session/lifetime.h"
#include "session/open_calls.h"
#include "survey.h"

static bool is_due(struct survey *survey, const struct session_dir *dir, int64_t cutoff_ms)
{
	json_t *summary = survey_summary(survey, dir), *ended = survey_outcome(dir, summary);
	bool is_old = json_get_integer(summary, "modified", INT64_MAX) <= cutoff_ms;
	bool is_done = json_member_is(ended, "outcome", "done");

	json_decref(ended);
	json_decref(summary);
	return is_old && is_done;
}

/* Adds the sub-agents whose answers this session has yet to take, as keys of `awaited`. */
static void add_awaited(struct survey *survey, const char *path, json_t *awaited)
{
	struct session_dir dir;
	struct session session = { 0 };
	struct open_calls open = { 0 };
	struct buf ignored = { 0 };

	if (session_dir_look(&dir, path, &ignored) && !is_due(survey, &dir, INT64_MAX) &&
	    session_load(&session, path, SESSION_RECENT, &ignored))
		open_calls_read(&open, &session, &dir);
	for (size_t i = 0; i < json_array_size(open.calls); i++) {
		const char *child = open_calls_awaited_session(json_array_get(open.calls, i), &dir);

		if (child)
			json_object_set_new(awaited, child, json_true());
	}
	open_calls_release(&open);
	session_close(&session);
	session_dir_close(&dir);
	buf_release(&ignored);
}

/* Whether it was removed, or with --dry-run would be. */
static bool prune_one(struct ctl *ctl, struct survey *survey, const char *path, int64_t cutoff_ms)
{
	struct session_dir dir;
	bool goes = session_dir_look(&dir, path, &ctl->error) && is_due(survey, &dir, cutoff_ms);

	if (goes && ctl->dry_run) {
		goes = session_is_unused(&dir, NULL, REMOVE_WITH_HISTORY, &ctl->error);
	} else if (goes) {
		/* The locks need a folder. With them held, nothing can change after the second
		 * look. */
		session_dir_close(&dir);
		goes = session_dir_open(&dir, path, true, &ctl->error) &&
		       presence_lock(&dir, &ctl->error) && is_due(survey, &dir, cutoff_ms) &&
		       session_remove_if_unused(&dir, NULL, REMOVE_WITH_HISTORY, &ctl->error);
		if (goes && access(path, F_OK) == 0)
			die(EXIT_ERROR, "cannot remove %s; check the permissions of its folder",
			    path);
	}
	if (ctl->error.len)
		complain("kept %s: %s", path, ctl->error.data);
	buf_release(&ctl->error);
	session_dir_close(&dir);
	return goes;
}

int ctl_prune(struct ctl *ctl)
{
	if (!ctl->older_than)
		die(EXIT_USAGE,
		    "prune needs an age, as in --older-than 30d; --dry-run shows what would go");
	int64_t cutoff_ms = clock_wall_ms() - options_duration_ms(ctl->older_than);
	char *state = dirs_state("sessions"), *folder = state ? realpath(state, NULL) : NULL;
	struct survey survey;
	json_t *agent, *awaited = json_object();
	struct buf line = { 0 };
	const char *path;

	survey_open(&survey, NULL);
	json_object_foreach (survey.paths, path, agent)
		add_awaited(&survey, path, awaited);
	json_object_foreach (survey.paths, path, agent) {
		if (folder && span_is(dirs_parent(span_of(path)), folder) &&
		    !json_object_get(awaited, path) && prune_one(ctl, &survey, path, cutoff_ms)) {
			buf_add_text(&line, path);
			output_line(&line);
		}
	}
	json_object_clear(survey.used); /* so that nothing is kept of a removed session */
	survey_close(&survey);
	json_decref(awaited);
	free(folder);
	free(state);
	return EXIT_OK;
}
