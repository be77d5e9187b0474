#include "runs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "session/lock.h"
#include "snapshot.h"

#define RUNS_FILE "checkpoints.json"

static json_t *last(const struct runs *runs)
{
	return json_array_get(runs->all, json_array_size(runs->all) - 1);
}

static json_t *session_size(const struct runs *runs)
{
	struct stat status;

	return json_integer(stat(runs->session_path, &status) == 0 ? status.st_size : 0);
}

static void save(const struct runs *runs)
{
	if (json_save_at(runs->dir->fd, RUNS_FILE, runs->file, true) < 0)
		die(EXIT_ERROR, "cannot write to %s: %s", runs->dir->path, strerror(errno));
}

/* Runs of an earlier session that had this name are dropped. */
static void load(struct runs *runs)
{
	char *path = session_dir_path(runs->session_path, RUNS_FILE);
	struct buf error = { 0 };
	json_t *header = NULL;

	if (!session_peek(runs->session_path, &header, &error) ||
	    !(runs->file = json_parse_object_file(path, &error)))
		die(EXIT_ERROR, "%s", error.data);
	const char *id = json_get_string(header, "id", "");
	if (!json_member_is(runs->file, "session", id) ||
	    !json_is_array(json_object_get(runs->file, "runs"))) {
		json_object_set_new(runs->file, "session", json_string(id));
		json_object_set_new(runs->file, "runs", json_array());
	}
	runs->all = json_object_get(runs->file, "runs");
	json_decref(header);
	free(path);
}

void runs_open(struct runs *runs, const char *session_path, const struct session_dir *dir)
{
	*runs = (struct runs){ .session_path = session_path, .dir = dir };
	int fd = openat(dir->fd, "checkpoints.lock", O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC,
			0600);

	if (fd < 0 || lock_wait(fd, 0) < 0)
		die(EXIT_ERROR, "cannot lock in %s: %s", dir->path, strerror(errno));
	load(runs);
	if (!last(runs) || json_object_get(last(runs), "after"))
		return;
	json_object_set_new(last(runs), "late", json_true());
	/* Its snapshots may be gone, which must not stop every later run. */
	json_t *run = json_incref(last(runs));
	json_array_remove(runs->all, json_array_size(runs->all) - 1);
	save(runs);
	json_array_append_new(runs->all, run);
	runs_end(runs);
}

void runs_begin(struct runs *runs)
{
	struct store store;

	store_open_here(&store);
	json_array_append_new(runs->all,
			      json_pack("{s:s, s:o, s:o}", "store", store.name, "from",
					session_size(runs), "before",
					snapshot_take(&store, NULL, runs->session_path)));
	save(runs);
	store_close(&store);
}

void runs_end(struct runs *runs)
{
	json_t *run = last(runs);
	struct store store;

	json_object_set_new(run, "to", session_size(runs));
	store_open(&store, json_get_string(run, "store", ""));
	json_object_set_new(
		run, "after",
		snapshot_take(&store, json_object_get(run, "before"), runs->session_path));
	save(runs);
	store_close(&store);
}

static json_t *run_that_wrote(const struct runs *runs, const struct entry *entry)
{
	for (size_t i = json_array_size(runs->all); i--;) {
		json_t *run = json_array_get(runs->all, i);

		if (json_get_integer(run, "from", 0) <= entry->line_offset)
			return entry->line_offset < json_get_integer(run, "to", 0) ? run : NULL;
	}
	return NULL;
}

json_t *runs_of_last_prompt(const struct runs *runs, const struct session *session, size_t leaf,
			    size_t *before)
{
	json_t *found = json_array();
	bool past_prompt = false;

	for (*before = leaf; *before != NO_ENTRY; *before = session->entries[*before].parent) {
		const struct entry *entry = &session->entries[*before];
		json_t *run = run_that_wrote(runs, entry), *earliest = json_array_get(found, 0);

		if (past_prompt && run != earliest)
			break;
		if (!run && entry->role == ROLE_ASSISTANT)
			die(EXIT_ERROR, "the last prompt was run without --checkpoint");
		if (run && run != earliest)
			json_array_insert(found, 0, run);
		past_prompt |= entry->role == ROLE_USER && json_array_size(found);
		/* A run that begins with results took up waiting calls, and was only steered. */
		past_prompt &= entry->role != ROLE_TOOL_RESULT;
	}
	if (!json_array_size(found))
		die(EXIT_ERROR, "the transcript has no run that was made with --checkpoint");
	return found;
}
