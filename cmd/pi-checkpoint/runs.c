#include "runs.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

void runs_save(const struct runs *runs)
{
	if (json_save_at(runs->dir->fd, DIR_CHECKPOINTS, runs->file, true) < 0)
		die(EXIT_ERROR, "cannot write to %s: %s", runs->dir->path, strerror(errno));
}

json_t *runs_last(const struct runs *runs)
{
	return json_array_get(runs->all, json_array_size(runs->all) - 1);
}

static json_t *array_in(json_t *file, const char *key)
{
	if (!json_is_array(json_object_get(file, key)))
		json_object_set_new(file, key, json_array());
	return json_object_get(file, key);
}

void runs_lock(struct runs *runs, const struct session_dir *dir)
{
	runs->dir = dir;
	runs->lock_fd = openat(dir->fd, DIR_CHECKPOINTS_LOCK,
			       O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (runs->lock_fd < 0 || lockf(runs->lock_fd, F_LOCK, 0) < 0)
		die(EXIT_ERROR, "cannot lock in %s: %s", dir->path, strerror(errno));
}

void runs_read(struct runs *runs)
{
	char *path = session_dir_path(runs->dir->session_path, DIR_CHECKPOINTS);
	struct buf error = { 0 };
	json_t *header = NULL;

	if (!session_peek(runs->dir->session_path, &header, &error) ||
	    !(runs->file = json_parse_object_file(path, &error)))
		die(EXIT_ERROR, "%s", error.data);
	const char *id = json_get_string(header, "id", "");
	/* The file may be that of an earlier session which had this name. */
	if (!json_member_is(runs->file, "session", id))
		json_object_clear(runs->file);
	json_object_set_new(runs->file, "session", json_string(id));
	runs->all = array_in(runs->file, "runs");
	runs->restores = array_in(runs->file, "restores");
}

/* A new reference to the id of the entry before an offset, or to null before the first entry. NULL
 * if no line starts there, as when the file has been edited. */
static json_t *entry_before(const struct session *session, json_int_t offset)
{
	size_t count = session->entry_count;

	while (count && session->entries[count - 1].line_offset >= offset)
		count--;
	if (offset !=
	    (count < session->entry_count ? session->entries[count].line_offset : session->size))
		return NULL;
	return count ? json_string(session->entries[count - 1].id) : json_null();
}

void runs_upgrade(struct runs *runs, const struct session *session)
{
	size_t index;
	json_t *run;

	json_array_foreach (runs->all, index, run) {
		if (!json_object_get(run, "from"))
			continue;
		json_t *step = json_pack(
			"{s:O*, s:O*, s:b, s:b}", "before", json_object_get(run, "before"), "after",
			json_object_get(run, "after"), "command", true, "late",
			json_get_flag(run, "late") || !json_object_get(run, "after"));
		json_t *before = entry_before(session, json_get_integer(run, "from", 0));
		json_t *after = entry_before(session, json_get_integer(run, "to", session->size));

		json_array_set_new(runs->all, index,
				   json_pack("{s:O*, s:o*, s:o, s:[o]}", "store",
					     json_object_get(run, "store"), "before", before,
					     "after", after ? after : json_false(), "steps", step));
	}
}

/* How many entries the session had at a run's "before" or "after"; -1 if that entry is gone. */
static ssize_t count_at(const struct session *session, const json_t *run, const char *moment)
{
	const json_t *id = json_object_get(run, moment);
	size_t index =
		json_is_string(id) ? session_find_entry(session, json_string_value(id)) : NO_ENTRY;

	return json_is_null(id) ? 0 : index == NO_ENTRY ? -1 : (ssize_t)index + 1;
}

/* Looks from the run *next backwards, and leaves it where the search for an earlier entry starts.
 */
static json_t *run_that_wrote(const struct runs *runs, const struct session *session, size_t entry,
			      size_t *next)
{
	for (; *next; --*next) {
		json_t *run = json_array_get(runs->all, *next - 1);
		ssize_t first = count_at(session, run, "before");

		if (first >= 0 && first <= (ssize_t)entry)
			return (ssize_t)entry < count_at(session, run, "after") ? run : NULL;
	}
	return NULL;
}

json_t *runs_of_branch(const struct runs *runs, const struct session *session, size_t leaf,
		       bool all, size_t *before)
{
	size_t next = json_array_size(runs->all);
	json_t *found = json_array();
	bool past_prompt = false;

	for (*before = leaf; *before != NO_ENTRY; *before = session->entries[*before].parent) {
		const struct entry *entry = &session->entries[*before];
		json_t *run = run_that_wrote(runs, session, *before, &next);
		json_t *earliest = json_array_get(found, 0);

		if (!all && past_prompt && run != earliest)
			break;
		if (!all && (run ? session_parse_note(session, entry, SESSION_UNDO_OFF) != NULL
				 : entry->role == ROLE_ASSISTANT))
			die(EXIT_ERROR, "Undo was off for the last prompt, which ran without "
					"--checkpoint. Start with --checkpoint, or add "
					"`checkpoint` to your profile.");
		if (run && run != earliest)
			json_array_insert(found, 0, run);
		past_prompt |= entry->is_prompt && json_array_size(found);
		/* A run that begins with results took up waiting calls, and was only steered. */
		past_prompt &= entry->role != ROLE_TOOL_RESULT;
	}
	if (!json_array_size(found))
		die(EXIT_ERROR, "no prompt that ran with --checkpoint is left in the transcript");
	return found;
}
