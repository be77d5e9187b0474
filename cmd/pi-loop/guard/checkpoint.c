#include "guard/checkpoint.h"

#include <stdlib.h>
#include <unistd.h>

#include "agent/edit_log.h"
#include "base/dirs.h"
#include "base/path.h"
#include "base/program.h"
#include "proc/toolkit_command.h"

static bool is_required(const struct checkpoint *checkpoint)
{
	return settings_count(checkpoint->settings, SET_CHECKPOINT) != 0;
}

static bool is_wanted(const struct checkpoint *checkpoint)
{
	return is_required(checkpoint) ||
	       (settings_count(checkpoint->settings, SET_TRY_CHECKPOINT) && !checkpoint->is_off);
}

static void turn_off(struct checkpoint *checkpoint, const char *why)
{
	complain("Undo is off: %s", why);
	checkpoint->is_off = true;
}

bool checkpoint_check(struct checkpoint *checkpoint, const char *directory, struct buf *error)
{
	if (!is_wanted(checkpoint) || !path_is_home_or_root(directory))
		return true;
	if (is_required(checkpoint))
		buf_printf(error,
			   "--checkpoint would copy all of %s; work in a project's folder, or use "
			   "--no-checkpoint",
			   directory);
	else
		turn_off(checkpoint, "snapshots are not taken of the home directory or of /");
	return !is_required(checkpoint);
}

/* Releases *why. */
static void fail(struct checkpoint *checkpoint, struct buf *why)
{
	job_free(checkpoint->job);
	checkpoint->job = NULL;
	checkpoint->is_recording = checkpoint->is_in_step = false;
	if (!is_required(checkpoint)) {
		turn_off(checkpoint, buf_text(why));
		buf_clear(why);
		/* The note keeps an undo from taking this prompt for one that changed nothing. */
		if (session_add_note_new(checkpoint->session, SESSION_UNDO_OFF, json_object(), why))
			buf_release(why);
	}
	if (why->len)
		halt_fail(checkpoint->halt, why);
}

static json_t *last_entry(const struct session *session)
{
	return session->entry_count ? json_string(session->entries[session->entry_count - 1].id)
				    : json_null();
}

/* Waits for pi-checkpoint to exit, and returns its status; or -1 once an abort's grace is over. */
static int await_exit(struct checkpoint *checkpoint)
{
	struct span record;

	for (enum record_status status;
	     (status = job_next(checkpoint->job, &record)) != RECORD_END;) {
		if (halt_is_overdue(checkpoint->halt))
			return -1;
		if (status == RECORD_WAIT)
			reactor_wait(checkpoint->halt->deadline);
	}
	int exit_code = checkpoint->job->exit_code;

	job_free(checkpoint->job);
	checkpoint->job = NULL;
	return exit_code;
}

void checkpoint_begin(struct checkpoint *checkpoint)
{
	/* It gets our output so as to know that file, and leave it out. */
	const struct spawn how = { .fds = { 0, STDOUT_FILENO, STDERR_FILENO, JOB_OUTPUT },
				   .env = checkpoint->halt->host.env->items,
				   .cwd = checkpoint->halt->host.cwd,
				   .new_session = true };
	struct list words = { 0 };
	struct buf error = { 0 };

	/* The recorder of a served run that was aborted may still be at work. */
	if (!is_wanted(checkpoint) || (checkpoint->job && await_exit(checkpoint) < 0))
		return;
	list_add_words(&words, WORDS("pi-checkpoint", "-s", checkpoint->session->path, "record"));
	checkpoint->job = toolkit_command_start(&words, how, &error);
	list_release(&words);
	if (!checkpoint->job) {
		fail(checkpoint, &error);
		return;
	}
	checkpoint->is_recording = true;
	sink_add_json_new(&checkpoint->job->input,
			  json_pack("{s:s, s:o, s:[o, s*]}", "type", "begin", "entry",
				    last_entry(checkpoint->session), "ownFiles",
				    json_text(span_of(checkpoint->session->path)),
				    settings_text(checkpoint->settings, SET_TRACE)));
}

void checkpoint_add_call(struct checkpoint *checkpoint, const char *tool, const json_t *arguments)
{
	json_t *path = json_object_get(arguments, "path");
	bool is_edit = is_one_of(tool, "write|edit") && json_is_string(path);

	/* A sub-agent's edits are the work of its parent's command. */
	if (is_edit && !getenv("PI_SESSION_FILE")) {
		char *meant = path_from_model(json_string_value(path));
		char *absolute = dirs_absolute_in(checkpoint->halt->host.cwd, meant);

		edit_log_begin(&checkpoint->edits, checkpoint->session->path, absolute);
		free(absolute);
		free(meant);
	}
	if (!checkpoint->is_recording)
		return;
	if (!checkpoint->step)
		checkpoint->step = json_pack("{s:s, s:[]}", "type", "before", "paths");
	if (is_edit)
		json_array_append(json_object_get(checkpoint->step, "paths"), path);
	else
		json_object_set_new(checkpoint->step, "command", json_true());
}

/* Steals the request. False if the snapshot failed, or the run was aborted first. */
static bool take_snapshot(struct checkpoint *checkpoint, json_t *request, const char *failure)
{
	enum record_status status;
	struct buf why = { 0 };
	struct span reply;

	sink_add_json_new(&checkpoint->job->input, request);
	while ((status = job_next(checkpoint->job, &reply)) == RECORD_WAIT) {
		if (halt_is_abort(checkpoint->halt))
			return false;
		reactor_wait(NEVER);
	}
	if (status == RECORD_READY)
		return true;
	buf_add_text(&why, failure);
	fail(checkpoint, &why);
	return false;
}

void checkpoint_before_calls(struct checkpoint *checkpoint)
{
	json_t *request = checkpoint->step;

	checkpoint->step = NULL;
	if (!request || halt_is_stopping(checkpoint->halt)) {
		json_decref(request);
		return;
	}
	if (take_snapshot(checkpoint, request, "there is no checkpoint to go back to")) {
		checkpoint->is_in_step = true;
	} else if (checkpoint->job && !checkpoint->is_in_step) {
		/* No call will start, so an abort need not wait for the snapshot. */
		kill(-checkpoint->job->pid, SIGKILL);
		job_free(checkpoint->job);
		checkpoint->job = NULL;
		checkpoint->is_recording = false;
	}
}

void checkpoint_after_calls(struct checkpoint *checkpoint)
{
	/* After an abort, the last snapshot waits until the commands have ended. */
	if (!checkpoint->is_in_step || halt_is_abort(checkpoint->halt))
		return;
	checkpoint->is_in_step = false;
	take_snapshot(checkpoint, json_pack("{s:s}", "type", "after"),
		      "the snapshot after the last calls failed");
}

bool checkpoint_end(struct checkpoint *checkpoint)
{
	edit_log_end(&checkpoint->edits);
	if (!checkpoint->is_recording)
		return true;
	checkpoint->is_recording = checkpoint->is_in_step = false;
	sink_add_json_new(&checkpoint->job->input, json_pack("{s:s, s:o}", "type", "end", "entry",
							     last_entry(checkpoint->session)));
	sink_end(&checkpoint->job->input);
	int status = await_exit(checkpoint);

	if (status < 0)
		complain("pi-checkpoint is finishing the last snapshot in the background");
	if (status > 0)
		complain("the snapshot after the run failed; 'pi-ctl diff' tries again");
	return status <= 0 || !is_required(checkpoint);
}
