/* pi-ctl prune: removes the finished sessions of the state folder that are old enough. */
#include <unistd.h>

#include "base/clock.h"
#include "base/options.h"
#include "base/output.h"
#include "ctl.h"
#include "session/lifetime.h"
#include "session/path.h"
#include "session/private.h"
#include "survey.h"

/* A folder whose file was removed with rm is as old as its last run. */
static bool is_due(struct ctl *ctl, const struct session_dir *dir, json_t *earlier,
		   int64_t cutoff_ms)
{
	json_t *summary = summary_read(dir, earlier, &ctl->error);
	const char *outcome = summary ? summary_outcome(summary, dir, NULL) : NULL;
	bool is_due = outcome && !strcmp(outcome, "done") &&
		      json_get_integer(summary, "modified", session_dir_noted_at(dir) / 1000000) <=
			      cutoff_ms;

	json_decref(summary);
	return is_due;
}

/* Whether it was removed, or with --dry-run would be. */
static bool prune_one(struct ctl *ctl, const struct surveyed *session, int64_t cutoff_ms)
{
	const char *path = session->path;
	struct session_dir dir;
	bool goes = session_dir_look(&dir, path, &ctl->error) &&
		    is_due(ctl, &dir, session->summary, cutoff_ms);

	if (goes && ctl->dry_run) {
		goes = session_is_unused(&dir, NULL, REMOVE_WITH_HISTORY, &ctl->error);
	} else if (goes) {
		/* The locks need a folder. While they are held, the second look stays true. */
		session_dir_close(&dir);
		goes = session_dir_open(&dir, path, true, &ctl->error) &&
		       presence_lock(&dir, &ctl->error) &&
		       is_due(ctl, &dir, session->summary, cutoff_ms) &&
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
	int64_t age_ms = options_duration_ms(ctl->older_than);
	bool has_unit = strpbrk(ctl->older_than, "smhd") != NULL;

	/* Elsewhere a bare number is seconds. Someone who means days would lose every session. */
	if (age_ms && !has_unit)
		die(EXIT_USAGE,
		    "--older-than needs a unit, as in %sd for days; nothing was removed",
		    ctl->older_than);
	int64_t cutoff_ms = clock_wall_ms() - age_ms;
	json_t *awaited = json_array(); /* the sub-agents whose answers have yet to be taken */
	struct buf line = { 0 };
	struct survey survey;

	survey_open(&survey, NULL);
	for (size_t i = 0; i < survey.count; i++)
		json_array_extend(awaited, json_object_get(survey.sessions[i].summary, "awaits"));
	for (struct surveyed *at = survey.sessions; at < survey.sessions + survey.count; at++) {
		if (session_path_is_named(at->path) && at->summary &&
		    !json_lists(awaited, at->path) && prune_one(ctl, at, cutoff_ms)) {
			if (!ctl->dry_run) { /* nothing of it may stay in the cache */
				json_decref(at->summary);
				at->summary = NULL;
			}
			buf_add_text(&line, at->path);
			output_line(&line);
		}
	}
	survey_close(&survey);
	if (!ctl->dry_run)
		private_sweep(NULL);
	json_decref(awaited);
	return EXIT_OK;
}
