#include "summary.h"

#include <sys/stat.h>

#include "base/file.h"
#include "ctl.h"
#include "message/usage.h"
#include "session/open_calls.h"
#include "session/state.h"

/* Open calls depend on the folder and on sub-agents too, so their summary holds only for now. */
static void add_open_calls(json_t *summary, const struct session *session,
			   const struct session_dir *dir)
{
	json_t *awaits = json_array(), *call;
	struct open_calls open;
	size_t index;

	open_calls_read(&open, session, dir);
	json_array_foreach (open.calls, index, call)
		json_array_append_new(awaits, json_string(open_calls_awaited_session(call, dir)));
	json_object_set_new(summary, "awaits", awaits);
	if (json_array_size(open.calls))
		json_object_del(summary, "stamp");
	if (open.wait)
		json_object_set_new(
			summary, "ending",
			json_string(json_array_size(open.pending) ? "waiting" : "approved"));
	open_calls_release(&open);
}

/* What the transcript's last message says of its run. */
static void add_ending(json_t *summary, const struct session *session,
		       const struct session_dir *dir)
{
	const struct entry *last = session_at(session, session->length - 1);
	json_t *failure = last->failed ? session_parse_message(session, last) : NULL;
	const char *ending = json_get_string(failure, "stopReason", NULL); /* error or aborted */

	if (last->role == ROLE_USER)
		ending = "unanswered";
	else if (last->role == ROLE_ASSISTANT && !last->failed && !last->call_count)
		ending = "done";
	if (ending)
		json_object_set_new(summary, "ending", json_string(ending));
	else
		add_open_calls(summary, session, dir);
	json_object_set(summary, "errorMessage", json_object_get(failure, "errorMessage"));
	json_decref(failure);
}

bool summary_holds(const json_t *summary, const char *path)
{
	struct stat file;

	return summary && stat(path, &file) == 0 &&
	       (uint64_t)json_get_integer(summary, "stamp", 0) == file_stamp(&file);
}

json_t *summary_read(const struct session_dir *dir, json_t *earlier, struct buf *error)
{
	if (summary_holds(earlier, dir->session_path))
		return json_incref(earlier);
	struct stat file;
	bool exists = stat(dir->session_path, &file) == 0;
	struct session session;
	json_t *summary = NULL;

	if (session_load(&session, dir->session_path, SESSION_RECENT, error))
		summary = json_pack("{so* so* sO* sO* sO* so* so sI so* sO}", "stamp",
				    exists ? json_integer((json_int_t)file_stamp(&file)) : NULL,
				    "modified",
				    exists ? json_integer((json_int_t)file.st_mtime * 1000) : NULL,
				    "id", json_object_get(session.header, "id"), "cwd",
				    json_object_get(session.header, "cwd"), "parentSession",
				    json_object_get(session.header, "parentSession"), "title",
				    session_title(&session), "naming", session_naming(&session),
				    "messageCount", (json_int_t)session.length, "cost",
				    usage_dollars(session.cost), "spent", session.spent);
	if (summary && session.length)
		add_ending(summary, &session, dir);
	session_close(&session);
	return summary;
}

/* NULL leaves it to the transcript. */
static const char *outcome_of_run(const json_t *run)
{
	int status = session_dir_status_of(run);

	if (json_is_null(json_object_get(run, "status")))
		return "killed";
	if (!status) /* release 0.1.0 noted no reason */
		return json_member_is(run, "reason", "stopped") ? "stopped"
		       : json_member_is(run, "reason", "done")  ? "done"
								: NULL;
	if (status == EXIT_DEFERRED) /* yet no call waits: the session has gone on without a run */
		return NULL;
	return status == EXIT_BUDGET ? "budget" : status > EXIT_SIGNAL_BASE ? "aborted" : "error";
}

const char *summary_outcome(const json_t *summary, const struct session_dir *dir, json_t **message)
{
	const char *ending = json_get_string(summary, "ending", "");
	json_t *run = session_dir_last_result(dir);
	const char *outcome = outcome_of_run(run);
	const char *why = json_get_string(run, "errorMessage",
					  json_get_string(summary, "errorMessage", NULL));

	/* The file may have changed since the run, as by pi-ctl or pi. */
	if (*ending &&
	    (!outcome || !strcmp(outcome, "done") || is_one_of(ending, "waiting|approved")))
		outcome = is_one_of(ending, OUTCOMES) ? ending : NULL;
	if (presence_is_running(dir, NULL))
		outcome = NULL;
	if (message && outcome && is_one_of(outcome, "error|aborted|killed|budget"))
		*message = json_string(strcmp(outcome, "killed") ? why : RUN_WAS_KILLED);
	json_decref(run);
	return outcome;
}
