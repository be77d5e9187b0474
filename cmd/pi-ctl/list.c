/* pi-ctl list: running agents, then stored sessions, newest first. */
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/output.h"
#include "base/utf8.h"
#include "ctl.h"
#include "message/attachment.h"
#include "message/message.h"
#include "pi/setup.h"
#include "proc/record.h"
#include "session/open_calls.h"
#include "session/presence.h"
#include "session/registry.h"
#include "session/spool.h"

enum { TITLE_MAX = 100 };

/* To keep the list quick, the file is read only if its last run deferred calls. */
static bool waits_for_approval(const char *path, const struct session_dir *dir)
{
	json_t *run = session_dir_last_run(dir);
	bool was_deferred = json_get_integer(run, "status", 0) == EXIT_DEFERRED;
	struct open_calls open = { 0 };
	struct buf error = { 0 };
	struct session session;

	json_decref(run);
	if (!was_deferred)
		return false;
	if (session_load(&session, path, SESSION_WHOLE, &error))
		open_calls_read(&open, &session, dir);
	bool waits = json_array_size(open.pending);
	open_calls_release(&open);
	session_close(&session);
	buf_release(&error);
	return waits;
}

/* Adds a row to `rows`, which is keyed by path: null for a session that cannot be read. */
static void add_row(json_t *rows, const char *path, const json_t *running)
{
	struct session_dir dir;
	struct buf error = { 0 };
	struct stat status = { .st_mtime = time(NULL) };

	if (json_object_get(rows, path))
		return;
	if (!session_dir_open(&dir, path, false, &error)) {
		complain("left out: %s", error.data);
		json_object_set_nocheck(rows, path, json_null());
		buf_release(&error);
		return;
	}
	json_t *header = NULL;
	long queued = spool_count_messages(&dir);
	bool exists = stat(path, &status) == 0 || running || queued;
	session_peek(path, &header, &error);
	buf_release(&error);
	json_t *row =
		json_pack("{s:o, s:O?, s:O?, s:b, s:O*, s:o?, s:I}", "sessionFile",
			  json_text(span_of(path)), "sessionId", json_object_get(header, "id"),
			  "cwd", json_object_get(running ? running : header, "cwd"), "running",
			  running != NULL, "pid", json_object_get(running, "pid"),
			  "pendingMessageCount", queued < 0 ? NULL : json_integer(queued),
			  "modified", (json_int_t)status.st_mtime * 1000);

	if (presence_is_served(&dir) && !presence_is_running(&dir, NULL))
		json_object_set_new(row, "serving", json_true());
	if (waits_for_approval(path, &dir))
		json_object_set_new(row, "waiting", json_true());
	if (exists)
		json_object_set_nocheck(rows, path, row);
	json_decref(row);
	json_decref(header);
	session_dir_close(&dir);
}

/* Frees folder, which may be NULL. */
static void add_folder(json_t *rows, char *folder)
{
	DIR *dir = folder ? opendir(folder) : NULL;

	if (folder && !dir && errno != ENOENT)
		die(EXIT_ERROR, "cannot read %s: %s", folder, strerror(errno));
	for (struct dirent *entry; dir && (entry = readdir(dir));) {
		if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, ".."))
			continue;
		char *found = xformat("%s/%s", folder, entry->d_name);
		char *path = realpath(found, NULL);

		/* Messages may be queued for a session that has no file yet. */
		if (path) {
			session_dir_strip(path);
			add_row(rows, path, NULL);
		}
		free(path);
		free(found);
	}
	if (dir)
		closedir(dir);
	free(folder);
}

/* Where pi keeps the sessions of a directory; the caller's to free. */
static char *folder_of_pi(const char *cwd)
{
	const char *chosen = getenv("PI_CODING_AGENT_SESSION_DIR");
	struct buf name = { 0 };

	if (!chosen || !*chosen)
		chosen = json_string_value(pi_setup_get("sessionDir"));
	buf_add_text(&name, "sessions/--");
	for (cwd++; *cwd; cwd++)
		buf_add_char(&name, strchr("/\\:", *cwd) ? '-' : *cwd);
	buf_add_text(&name, "--");
	char *folder = chosen ? dirs_expand(chosen) : dirs_pi(name.data);
	buf_release(&name);
	return folder;
}

/* Its name, else the start of its first prompt. False for a session that has neither. */
static bool add_title(json_t *row, const char *path)
{
	struct buf error = { 0 }, text = { 0 };
	json_t *settings = session_dir_settings(path, &error);
	struct session session;

	if (session_load(&session, path, SESSION_WHOLE, &error))
		buf_add_text(&text, json_get_string(settings, "name", buf_text(&session.name)));
	for (size_t i = 0; !text.len && i < session.entry_count; i++) {
		if (session.entries[i].role != ROLE_USER)
			continue;
		json_t *message = session_parse_message(&session, &session.entries[i]);
		message_add_text(&text, message);
		json_decref(message);
	}
	bool has_title = text.len;
	json_object_set_new(
		row, "title",
		json_text(utf8_head(span_trim(attachments_skip(buf_span(&text))), TITLE_MAX)));
	json_object_set_new(row, "messageCount", json_integer((json_int_t)session.length));
	session_close(&session);
	json_decref(settings);
	buf_release(&error);
	buf_release(&text);
	return has_title;
}

static int by_interest(const void *a, const void *b)
{
	const json_t *left = *(json_t *const *)a, *right = *(json_t *const *)b;
	json_int_t newer =
		json_get_integer(right, "modified", 0) - json_get_integer(left, "modified", 0);
	int order = json_get_flag(right, "running") - json_get_flag(left, "running");

	return order   ? order
	       : newer ? (newer > 0) - (newer < 0)
		       : strcmp(json_get_string(left, "sessionFile", ""),
				json_get_string(right, "sessionFile", ""));
}

/* What to give -s: the name, for a session in the state folder. */
static struct span short_name(const json_t *row, const char *named_folder)
{
	struct span path = json_span(json_object_get(row, "sessionFile"));
	size_t prefix = named_folder ? strlen(named_folder) : 0, suffix = strlen(".jsonl");

	if (!named_folder || !span_starts_with(path, named_folder) || path.len <= prefix + suffix ||
	    strchr(path.data + prefix, '/') ||
	    !span_is(span_from(path, path.len - suffix), ".jsonl"))
		return path;
	return (struct span){ path.data + prefix, path.len - prefix - suffix };
}

static void print_table(json_t *const *rows, size_t count, bool titled)
{
	char *named_folder = dirs_state("sessions/");
	struct buf line = { 0 };
	size_t width = strlen("SESSION");

	for (size_t i = 0; i < count; i++)
		if (short_name(rows[i], named_folder).len > width)
			width = short_name(rows[i], named_folder).len;
	buf_printf(&line, "%-8s %6s  %-16s  %-*s  %s", "STATE", "QUEUED", "UPDATED", (int)width,
		   "SESSION", titled ? "TITLE" : "DIRECTORY");
	output_line(&line);
	for (size_t i = 0; i < count; i++) {
		time_t modified = (time_t)(json_get_integer(rows[i], "modified", 0) / 1000);
		struct span name = short_name(rows[i], named_folder);
		char when[32];

		strftime(when, sizeof(when), "%Y-%m-%d %H:%M", localtime(&modified));
		buf_printf(&line, "%-8s %6" JSON_INTEGER_FORMAT "  %s  ",
			   json_get_flag(rows[i], "waiting")   ? "waiting"
			   : json_get_flag(rows[i], "serving") ? "serving"
			   : json_get_flag(rows[i], "running") ? "running"
							       : "idle",
			   json_get_integer(rows[i], "pendingMessageCount", 0), when);
		utf8_add_printable(&line, name);
		buf_printf(&line, "%*s  ", (int)(width - name.len), "");
		utf8_add_printable(&line,
				   json_span(json_object_get(rows[i], titled ? "title" : "cwd")));
		output_line(&line);
	}
	free(named_folder);
}

int ctl_list(struct ctl *ctl)
{
	json_t *by_path = json_object();
	json_t *running = registry_list();
	size_t count = 0;
	const char *path;
	json_t *row;

	json_object_foreach (running, path, row)
		add_row(by_path, path, row);
	add_folder(by_path, dirs_state("sessions"));
	add_folder(by_path, dirs_state("latest"));
	char *cwd = ctl->here ? realpath(".", NULL) : NULL;
	if (cwd)
		add_folder(by_path, folder_of_pi(cwd));

	json_t **rows = xcalloc(json_object_size(by_path), sizeof(*rows));
	json_object_foreach (by_path, path, row)
		if (ctl->here ? cwd && json_member_is(row, "cwd", cwd) && add_title(row, path)
			      : !json_is_null(row))
			rows[count++] = row;
	qsort(rows, count, sizeof(*rows), by_interest);
	for (size_t i = 0; ctl->json && i < count; i++)
		record_print_new(json_incref(rows[i]));
	if (!ctl->json)
		print_table(rows, count, ctl->here);
	free(cwd);
	free(rows);
	json_decref(running);
	json_decref(by_path);
	return EXIT_OK;
}
