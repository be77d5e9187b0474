/* The commands that read a session's file. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/remembered.h"
#include "base/file.h"
#include "base/output.h"
#include "ctl.h"
#include "message/usage.h"
#include "proc/record.h"
#include "session/ledger.h"
#include "session/path.h"

static void check_read(struct ctl *ctl, bool was_read)
{
	if (!was_read)
		die(EXIT_ERROR, "cannot read %s: %s", ctl->path, strerror(errno));
}

int ctl_messages(struct ctl *ctl)
{
	struct buf line = { 0 };

	link_load(ctl, SESSION_RECENT);
	for (size_t position = 0; position < ctl->session.length; position++) {
		const struct entry *entry = session_at(&ctl->session, position);

		if (ctl->entries) {
			buf_add_text(&line, "{\"id\":");
			json_add_string(&line, span_of(entry->id));
			buf_add_text(&line, ",\"message\":");
		}
		check_read(ctl, session_read_message(&ctl->session, entry, &line));
		buf_add_text(&line, ctl->entries ? "}" : "");
		output_line(&line);
	}
	return EXIT_OK;
}

int ctl_entries(struct ctl *ctl)
{
	struct buf line = { 0 };

	link_load(ctl, SESSION_WHOLE);
	for (size_t i = 0; i < ctl->session.entry_count; i++) {
		check_read(ctl, session_read_line(&ctl->session, &ctl->session.entries[i], &line));
		output_line(&line);
	}
	buf_release(&line);
	return EXIT_OK;
}

/* The agents beneath a run charge its ledger at once, and its session only when the run next looks.
 * A run that was killed never does. */
static double cost_so_far(const struct ctl *ctl)
{
	char *path = session_dir_path(ctl->path, DIR_SPENT);
	struct buf ignored = { 0 };
	struct ledger spent;

	ledger_open(&spent, path, LEDGER_READ, &ignored);
	double cost = fmax(spent.cost, ctl->session.cost);
	ledger_close(&spent);
	buf_release(&ignored);
	free(path);
	return cost;
}

int ctl_stats(struct ctl *ctl)
{
	const struct session *session = &ctl->session;
	const double *totals = session->totals;

	link_load(ctl, SESSION_RECENT);
	json_t *tokens =
		json_pack("{s:f, s:f, s:f, s:f, s:f}", "input", totals[TOTAL_INPUT], "output",
			  totals[TOTAL_OUTPUT], "cacheRead", totals[TOTAL_CACHE_READ], "cacheWrite",
			  totals[TOTAL_CACHE_WRITE], "total",
			  totals[TOTAL_INPUT] + totals[TOTAL_OUTPUT] + totals[TOTAL_CACHE_READ] +
				  totals[TOTAL_CACHE_WRITE]);
	record_print_new(json_pack(
		"{s:o, s:O?, s:o?, s:I, s:f, s:f, s:f, s:f, s:f, s:o?, s:o*}", "sessionFile",
		json_text(span_of(ctl->path)), "sessionId", json_object_get(session->header, "id"),
		"tokens", tokens, "contextTokens", (json_int_t)session_context_tokens(session, 0),
		"userMessages", totals[TOTAL_USER_MESSAGES], "assistantMessages",
		totals[TOTAL_ASSISTANT_MESSAGES], "toolResults", totals[TOTAL_TOOL_RESULTS],
		"totalMessages", totals[TOTAL_MESSAGES], "toolCalls", totals[TOTAL_TOOL_CALLS],
		"cost", usage_dollars(cost_so_far(ctl)), "unpriced",
		totals[TOTAL_UNPRICED] > 0 ? json_real(totals[TOTAL_UNPRICED]) : NULL));
	return EXIT_OK;
}

/* A fork does not share the name that was set. An empty note keeps that entry's place. */
static void leave_out_name(struct buf *line)
{
	json_t *entry = json_parse(buf_span(line), NULL);

	if (json_member_is(entry, "type", "session_info") &&
	    json_object_del(entry, "setting") == 0) {
		json_object_del(entry, "name");
		json_object_update_new(entry, json_pack("{s:s, s:s}", "type", "custom",
							"customType", NOTE_PREFIX "unnamed"));
		buf_clear(line);
		json_add(line, entry);
	}
	json_decref(entry);
}

static bool write_branch(struct ctl *ctl, size_t leaf, bool has_home, int fd)
{
	size_t *branch = session_path_to(&ctl->session, leaf);
	json_t *header = session_new_header(".");

	json_object_set_new(header, "parentSession", json_text(span_of(ctl->path)));
	/* A session with a profile or stored guards has a directory of its own. */
	if (has_home)
		json_object_set(header, "cwd", json_object_get(ctl->session.header, "cwd"));
	bool written = record_write_new(fd, header) == 0;
	struct buf line = { 0 };
	for (const size_t *at = branch; written && *at != NO_ENTRY; at++) {
		check_read(ctl,
			   session_read_line(&ctl->session, &ctl->session.entries[*at], &line));
		if (!ctl->session.entries[*at].role)
			leave_out_name(&line);
		buf_add_char(&line, '\n');
		written = file_write_all(fd, buf_span(&line)) == 0;
		buf_clear(&line);
	}
	buf_release(&line);
	free(branch);
	return written && fsync(fd) == 0;
}

/* The fork is written in its FILE.d, and gets its name last: it is whole or absent. */
static bool write_fork(struct ctl *ctl, size_t leaf, const struct session_dir *dir,
		       const char *path)
{
	json_t *settings = remembered_for_fork(&ctl->session, &ctl->dir, dir, &ctl->error);
	int fd = openat(dir->fd, DIR_FORK_DRAFT, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	bool done = settings && fd >= 0 &&
		    write_branch(ctl, leaf,
				 json_object_get(settings, "profile") ||
					 json_object_get(settings, "guards"),
				 fd) &&
		    (!json_object_size(settings) ||
		     session_dir_save_settings(dir, settings, &ctl->error)) &&
		    (ctl->empty ? unlinkat(dir->fd, DIR_FORK_DRAFT, 0)
				: renameat(dir->fd, DIR_FORK_DRAFT, AT_FDCWD, path)) == 0;
	if (done)
		file_sync_folder(dir->fd, "..");
	file_close(&fd);
	json_decref(settings);
	buf_release(&ctl->error);
	return done;
}

static void refuse_if_taken(const char *path, const struct session_dir *dir)
{
	struct stat status;

	if (lstat(path, &status) == 0 || presence_is_running(dir, NULL))
		die(EXIT_USAGE, "cannot create %s: it exists; choose another name", path);
}

int ctl_fork(struct ctl *ctl)
{
	struct buf line = { 0 };
	struct session_dir dir;

	link_load(ctl, SESSION_WHOLE);
	size_t leaf = ctl->empty ? NO_ENTRY : link_chosen_entry(ctl);
	char *path = ctl->words.count ? session_path_of(ctl->words.items[0], &ctl->error)
				      : session_path_new(&ctl->error);
	if (!path)
		die(EXIT_USAGE, "%s", ctl->error.data);
	refuse_if_taken(path, &SESSION_DIR_NONE);
	/* With the lock, no run or other fork can take the name. */
	check(ctl,
	      session_dir_open(&dir, path, true, &ctl->error) && presence_lock(&dir, &ctl->error));
	refuse_if_taken(path, &dir);
	if (!write_fork(ctl, leaf, &dir, path)) {
		complain("cannot write to %s: %s", path, strerror(errno));
		unlinkat(dir.fd, DIR_FORK_DRAFT, 0);
		exit(EXIT_ERROR);
	}
	session_dir_close(&dir);
	buf_add_text(&line, path);
	free(path);
	output_line(&line);
	return EXIT_OK;
}
