#include "survey.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/dirs.h"
#include "base/file.h"
#include "base/utf8.h"
#include "ctl.h"
#include "message/attachment.h"
#include "message/message.h"
#include "session/open_calls.h"
#include "session/path.h"
#include "session/registry.h"

#define SUMMARIES "summaries"

enum { TITLE_MAX = 100 };

/* Frees folder, which may be NULL. */
static void add_folder(json_t *paths, char *folder)
{
	char *real = folder ? realpath(folder, NULL) : NULL;
	DIR *dir = real ? opendir(real) : NULL;

	if (folder && !dir && errno != ENOENT)
		die(EXIT_ERROR, "cannot read %s: %s", folder, strerror(errno));
	for (struct dirent *entry; dir && (entry = readdir(dir));) {
		if (is_one_of(entry->d_name, ".|.."))
			continue;
		char *found = xformat("%s/%s", real, entry->d_name);
		struct stat status;

		/* Messages may be queued for a session that has no file yet. */
		session_dir_strip(found);
		if (!json_object_get(paths, found)) {
			bool is_link = lstat(found, &status) == 0 && S_ISLNK(status.st_mode);
			char *target = is_link ? realpath(found, NULL) : NULL;

			if (!is_link || (target && !json_object_get(paths, target)))
				json_object_set_nocheck(paths, is_link ? target : found,
							json_null());
			free(target);
		}
		free(found);
	}
	if (dir)
		closedir(dir);
	free(real);
	free(folder);
}

void survey_open(struct survey *survey, const char *directory)
{
	char *path = dirs_state(SUMMARIES);
	struct buf text = { 0 };

	*survey = (struct survey){ .paths = registry_list(), .used = json_object() };
	add_folder(survey->paths, dirs_state("sessions"));
	add_folder(survey->paths, dirs_state("latest"));
	add_folder(survey->paths, dirs_state(REGISTRY_WAITING));
	if (directory)
		add_folder(survey->paths, session_path_folder_of_pi(directory));
	if (path && file_read(path, &text, FILE_SIZE_MAX) == 0)
		survey->kept = json_parse(buf_span(&text), NULL);
	buf_release(&text);
	free(path);
}

/* A new string that any change to the file changes. NULL if there is no file. */
static char *stamp_of(const char *path, struct stat *status)
{
	return stat(path, status) == 0 ? xformat(PI_VERSION " %016" PRIx64, file_stamp(status))
				       : NULL;
}

void survey_close(struct survey *survey)
{
	char *folder = dirs_state("");
	const char *stamp;
	json_t *summary;

	/* Those that this survey did not need, such as pi's of another directory, stay while true.
	 */
	json_object_foreach (survey->kept, stamp, summary) {
		if (json_object_get(survey->used, stamp))
			continue;
		char *now = stamp_of(json_get_string(summary, "path", ""), &(struct stat){ 0 });
		if (now && !strcmp(now, stamp))
			json_object_set(survey->used, stamp, summary);
		else
			survey->has_news = true;
		free(now);
	}
	int fd = folder && survey->has_news ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	if (fd >= 0)
		json_save_at(fd, SUMMARIES, survey->used, false);
	file_close(&fd);
	free(folder);
	json_decref(survey->paths);
	json_decref(survey->kept);
	json_decref(survey->used);
}

void add_amount(json_t *amounts, const char *key, double amount)
{
	json_object_set_new(amounts, key,
			    json_real(json_number_value(json_object_get(amounts, key)) + amount));
}

void survey_add_spending(const struct session *session, json_t *spent, json_t *counted)
{
	for (size_t i = 0; i < session->entry_count; i++) {
		const struct entry *entry = &session->entries[i];
		double dollars = entry->cost - entry->cost_beneath;

		if (!(dollars > 0) || json_object_get(counted, entry->id))
			continue;
		json_object_set(counted, entry->id, json_null());
		if (!json_object_get(spent, entry->day))
			json_object_set_new(spent, entry->day, json_object());
		add_amount(json_object_get(spent, entry->day), entry->model ? entry->model : "",
			   dollars);
	}
}

static json_t *first_prompt(const struct session *session)
{
	struct buf text = { 0 };

	for (size_t i = 0; !text.len && i < session->entry_count; i++) {
		if (session->entries[i].role != ROLE_USER)
			continue;
		json_t *message = session_parse_message(session, &session->entries[i]);
		message_add_text(&text, message);
		json_decref(message);
	}
	json_t *title = text.len ? json_text(utf8_head(span_trim(attachments_skip(buf_span(&text))),
						       TITLE_MAX))
				 : NULL;
	buf_release(&text);
	return title;
}

/* What the transcript's end says of its run; "unanswered" if a user has the last word. */
static void add_ending(json_t *summary, const struct session *session,
		       const struct session_dir *dir)
{
	const struct entry *last =
		session->length ? session_at(session, session->length - 1) : NULL;
	const char *ending = NULL;

	if (!last)
		return;
	if (last->failed) {
		json_t *reply = session_parse_message(session, last);

		ending = json_member_is(reply, "stopReason", "aborted") ? "aborted" : "error";
		json_object_set(summary, "errorMessage", json_object_get(reply, "errorMessage"));
		json_decref(reply);
	} else if (last->role == ROLE_USER) {
		ending = "unanswered";
	} else if (last->role == ROLE_ASSISTANT && !last->call_count) {
		ending = "done";
	} else {
		struct open_calls open;

		open_calls_read(&open, session, dir);
		ending = json_array_size(open.pending) ? "waiting" : open.wait ? "approved" : NULL;
		open_calls_release(&open);
	}
	json_object_set_new(summary, "ending", json_string(ending));
}

static json_t *summarise(const struct session *session, const struct session_dir *dir)
{
	json_t *summary = json_pack(
		"{s:O*, s:O*, s:O*, s:o*, s:o*, s:b, s:I, s:o*, s:{}}", "id",
		json_object_get(session->header, "id"), "cwd",
		json_object_get(session->header, "cwd"), "parentSession",
		json_object_get(session->header, "parentSession"), "title", first_prompt(session),
		"name", session->name.len ? json_text(buf_span(&session->name)) : NULL,
		"wasRenamed", session_outdates(session, "name"), "messageCount",
		(json_int_t)session->length, "cost", json_real(session->cost), "spent");

	survey_add_spending(session, json_object_get(summary, "spent"), NULL);
	add_ending(summary, session, dir);
	return summary;
}

json_t *survey_summary(struct survey *survey, const struct session_dir *dir)
{
	struct stat status;
	char *stamp = stamp_of(dir->session_path, &status);
	json_t *summary = json_incref(json_object_get(survey->kept, stamp));
	struct session session = { 0 };
	struct buf error = { 0 };

	if (!summary && session_load(&session, dir->session_path, SESSION_WHOLE, &error)) {
		summary = summarise(&session, dir);
		json_object_set_new(summary, "path", json_text(span_of(dir->session_path)));
		if (stamp)
			json_object_set_new(summary, "modified",
					    json_integer((json_int_t)status.st_mtime * 1000));
		survey->has_news |= stamp != NULL;
	}
	if (!summary)
		complain("left out: %s", error.data);
	/* An approval also depends on the folder, which the stamp does not cover. */
	else if (stamp && !json_member_is(summary, "ending", "approved"))
		json_object_set(survey->used, stamp, summary);
	session_close(&session);
	buf_release(&error);
	free(stamp);
	return summary;
}

/* NULL leaves it to the transcript. */
static const char *outcome_of_run(const json_t *run)
{
	int status = session_dir_status_of(run);

	if (json_is_null(json_object_get(run, "status")))
		return "killed";
	if (!status) /* "done" or "stopped"; release 0.1.0 noted no reason */
		return json_get_string(run, "reason", NULL);
	if (status == EXIT_DEFERRED) /* yet no call waits: the session has gone on without a run */
		return NULL;
	return status == EXIT_BUDGET ? "budget" : status > EXIT_SIGNAL_BASE ? "aborted" : "error";
}

json_t *survey_outcome(const struct session_dir *dir, const json_t *summary)
{
	const char *ending = json_get_string(summary, "ending", "");
	json_t *run = session_dir_last_result(dir);
	const char *outcome = json_object_size(run) ? outcome_of_run(run) : NULL;
	const char *message = json_get_string(run, "errorMessage",
					      json_get_string(summary, "errorMessage", NULL));

	/* The file may have changed since the run, as by pi-ctl or pi. */
	if (!outcome || !strcmp(outcome, "done") || is_one_of(ending, "waiting|approved"))
		outcome = *ending ? (is_one_of(ending, OUTCOMES) ? ending : NULL) : outcome;
	if (presence_is_running(dir, NULL))
		outcome = NULL;
	if (outcome && !strcmp(outcome, "killed"))
		message = RUN_WAS_KILLED;
	bool failed = outcome && is_one_of(outcome, "error|aborted|killed|budget");
	json_t *result = json_pack("{s:s?, s:s?}", "outcome", outcome, "errorMessage",
				   failed ? message : NULL);
	json_decref(run);
	return result;
}
