/* The commands that read a session's file. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent_link.h"
#include "base/alloc.h"
#include "base/file.h"
#include "base/output.h"
#include "message/message.h"
#include "proc/record.h"
#include "session/path.h"

static void check_read(const struct ctl *ctl, bool was_read)
{
	if (!was_read)
		die(EXIT_ERROR, "cannot read %s: %s", ctl->path, strerror(errno));
}

int ctl_messages(struct ctl *ctl)
{
	struct buf line = { 0 };

	link_load(ctl, SESSION_WHOLE);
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

static json_t *parse_entry(const struct ctl *ctl, const struct entry *entry)
{
	json_t *parsed = session_parse_line(&ctl->session, entry);

	check_read(ctl, parsed);
	return parsed;
}

/* Counts are doubles, which print as whole numbers and can't overflow. */
static void add_to(json_t *totals, const char *key, double amount)
{
	json_object_set_new(totals, key,
			    json_real(json_number_value(json_object_get(totals, key)) + amount));
}

static void count_entry(json_t *stats, const json_t *entry, enum role role)
{
	static const char *const kinds[] = { "input", "output", "cacheRead", "cacheWrite" };
	const json_t *message = json_object_get(entry, "message");
	const json_t *usage = json_object_get(message ? message : entry, "usage");
	json_t *calls = message_calls(message);
	json_t *tokens = json_object_get(stats, "tokens");

	add_to(stats, "userMessages", role == ROLE_USER);
	add_to(stats, "assistantMessages", role == ROLE_ASSISTANT);
	add_to(stats, "toolResults", role == ROLE_TOOL_RESULT);
	add_to(stats, "totalMessages", message && role != ROLE_NONE);
	add_to(stats, "toolCalls", (double)json_array_size(calls));
	json_decref(calls);
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		add_to(tokens, kinds[i], json_number_value(json_object_get(usage, kinds[i])));
		add_to(tokens, "total", json_number_value(json_object_get(usage, kinds[i])));
	}
}

int ctl_stats(struct ctl *ctl)
{
	const struct session *session = &ctl->session;

	link_load(ctl, SESSION_WHOLE);
	json_t *stats =
		json_pack("{s:o, s:O?, s:{}, s:I}", "sessionFile", json_text(span_of(ctl->path)),
			  "sessionId", json_object_get(session->header, "id"), "tokens",
			  "contextTokens", (json_int_t)session_context_tokens(session, 0));
	count_entry(stats, NULL, ROLE_NONE);
	for (size_t i = 0; i < session->entry_count; i++) {
		json_t *entry = parse_entry(ctl, &session->entries[i]);
		count_entry(stats, entry, session->entries[i].role);
		json_decref(entry);
	}
	add_to(stats, "cost", session->cost);
	record_print_new(stats);
	return EXIT_OK;
}

/* An entry in version 3's form, whichever version it was read in. */
static json_t *modern_entry(const struct ctl *ctl, const struct entry *entry)
{
	const struct entry *all = ctl->session.entries;
	json_t *parsed = parse_entry(ctl, entry);
	json_t *message = json_object_get(parsed, "message");
	json_int_t kept_line = json_get_integer(parsed, "firstKeptEntryIndex", 0);

	json_object_set_new(parsed, "id", json_string(entry->id));
	json_object_set_new(parsed, "parentId",
			    entry->parent == NO_ENTRY ? json_null()
						      : json_string(all[entry->parent].id));
	if (kept_line > 0 && (size_t)kept_line <= ctl->session.entry_count)
		json_set_default_new(parsed, "firstKeptEntryId",
				     json_string(all[kept_line - 1].id));
	json_object_del(parsed, "firstKeptEntryIndex");
	if (json_member_is(message, "role", "hookMessage"))
		json_object_set_new(message, "role", json_string("custom"));
	return parsed;
}

static int write_branch(const struct ctl *ctl, size_t leaf, bool has_profile, int fd)
{
	size_t *branch = xcalloc(ctl->session.entry_count, sizeof(*branch));
	json_t *header = session_new_header(".");
	size_t depth = 0;

	for (size_t at = leaf; at != NO_ENTRY; at = ctl->session.entries[at].parent)
		branch[depth++] = at;
	json_object_set_new(header, "parentSession", json_text(span_of(ctl->path)));
	/* A session with a profile has a directory of its own. */
	if (has_profile)
		json_object_set(header, "cwd", json_object_get(ctl->session.header, "cwd"));
	int result = record_write_new(fd, header);
	while (result == 0 && depth--)
		result = record_write_new(fd,
					  modern_entry(ctl, &ctl->session.entries[branch[depth]]));
	free(branch);
	return result < 0 ? -1 : fsync(fd);
}

/* The fork is written in its FILE.d, and gets its name last: it is whole or absent. */
static int write_fork(const struct ctl *ctl, size_t leaf, const struct session_dir *dir,
		      const char *path)
{
	struct buf ignored = { 0 };
	json_t *settings = link_settings(ctl);
	int fd = openat(dir->fd, DIR_FORK_DRAFT, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	json_object_del(settings, "name");
	if (session_dir_sealed(&ctl->dir, settings))
		json_object_set_new(settings, "seal", session_dir_seal(dir, true));
	bool done = fd >= 0 &&
		    write_branch(ctl, leaf, json_object_get(settings, "profile"), fd) == 0 &&
		    (!json_object_size(settings) ||
		     session_dir_save_settings(dir, settings, &ignored)) &&
		    (ctl->empty ? unlinkat(dir->fd, DIR_FORK_DRAFT, 0)
				: renameat(dir->fd, DIR_FORK_DRAFT, AT_FDCWD, path)) == 0;
	if (done)
		file_sync_folder(dir->fd, "..");
	file_close(&fd);
	json_decref(settings);
	buf_release(&ignored);
	return done ? 0 : -1;
}

static void refuse_if_taken(const char *path, const struct session_dir *dir)
{
	struct stat status;

	if (lstat(path, &status) == 0 || presence_is_running(dir, NULL))
		die(EXIT_USAGE, "cannot create %s: it exists; choose another name", path);
}

int ctl_fork(struct ctl *ctl)
{
	struct buf error = { 0 }, line = { 0 };
	struct session_dir dir;

	link_load(ctl, SESSION_WHOLE);
	size_t leaf = ctl->empty ? NO_ENTRY : link_chosen_entry(ctl);
	char *path = ctl->words.count ? session_path_of(ctl->words.items[0], &error)
				      : session_path_new(&error);
	if (!path)
		die(EXIT_USAGE, "%s", error.data);
	refuse_if_taken(path, &SESSION_DIR_NONE);
	/* With the lock, no run or other fork can take the name. */
	if (!session_dir_open(&dir, path, true, &error) || !presence_lock(&dir, &error))
		die(EXIT_ERROR, "%s", error.data);
	refuse_if_taken(path, &dir);
	if (write_fork(ctl, leaf, &dir, path) < 0) {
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
