/* FILE.d/index: where the transcript of a compacted session begins, and what the file adds up to.
 * It is only a cache. It holds for one exact state of the file, and after that for as long as a
 * writer vouches, by a lock, that the file has only grown.
 *
 * After its line of JSON come the queue ids of the skipped lines, one a line. They may be many, and
 * are seldom asked for, so they are searched as text. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "session/dir.h"
#include "session/lock.h"
#include "session/session.h"
#include "session/spool.h"

enum { WORTH_SKIPPING = 256 * 1024, VOUCHING_BYTES = 1 << 30 };

uint64_t index_cache_stamp(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 ? file_stamp(&status) : 0;
}

/* The byte of the session's file that stands for one index. Byte 0 is the writer's own lock. */
static int byte_of(uint64_t stamp)
{
	return 1 + (int)(stamp % VOUCHING_BYTES);
}

void index_cache_vouch(struct session *session)
{
	if (session->cached_stamp && session->stamp)
		lock_try(session->fd, byte_of(session->cached_stamp));
	else if (session->cached_stamp)
		lock_release_from(session->fd, 1);
}

void index_cache_load(struct session *session)
{
	char *path = session_dir_path(session->path, DIR_INDEX);
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	struct buf *text = &session->skipped_ids;
	json_t *cache = NULL;

	if (fd >= 0 && file_read_all(fd, text, FILE_SIZE_MAX) == 0) {
		size_t len = strcspn(buf_text(text), "\n");

		cache = json_parse((struct span){ buf_text(text), len }, NULL);
		buf_drop_front(text, len);
	}
	uint64_t stamp = (uint64_t)json_get_integer(cache, "stamp", 0);
	bool is_whole = json_member_is(cache, "version", PI_VERSION) &&
			json_get_integer(cache, "offset", 0) > 0 &&
			json_get_integer(cache, "idsSize", -1) == (json_int_t)text->len;

	if (is_whole &&
	    (stamp == session->stamp || lock_is_held(session->fd, byte_of(stamp), NULL))) {
		session->skipped = cache;
		session->cached_stamp = stamp;
	} else {
		json_decref(cache);
		buf_release(text);
	}
	file_close(&fd);
	free(path);
}

static void restore_text(struct buf *text, const json_t *cache, const char *key)
{
	buf_clear(text);
	buf_add(text, json_span(json_object_get(cache, key)));
}

void index_cache_restore(struct session *session)
{
	const json_t *cache = session->skipped;

	json_object_update(session->choices, json_object_get(cache, "choices"));
	json_object_update(session->spent, json_object_get(cache, "spent"));
	session->cost = json_number_value(json_object_get(cache, "cost"));
	for (size_t i = 0; i < TOTAL_COUNT; i++)
		session->totals[i] =
			json_number_value(json_array_get(json_object_get(cache, "totals"), i));
	session->damaged_lines = (size_t)json_get_integer(cache, "damagedLines", 0);
	session->is_awaited = json_get_flag(cache, "isAwaited");
	restore_text(&session->model, cache, "model");
	restore_text(&session->replier, cache, "replier");
	restore_text(&session->name, cache, "name");
	restore_text(&session->ran_with, cache, "ranWith");
}

static json_t *describe(const struct session *session, size_t ids_size)
{
	json_t *totals = json_array();

	for (size_t i = 0; i < TOTAL_COUNT; i++)
		json_array_append_new(totals, json_real(session->totals[i]));
	return json_pack(
		"{ss sI sI sI sI sO sO so sf sI sb ss* so* so so so so}", "version", PI_VERSION,
		"stamp", (json_int_t)session->stamp, "size", (json_int_t)session->size, "offset",
		(json_int_t)session->entries[session->oldest].line_offset, "idsSize",
		(json_int_t)ids_size, "choices", session->choices, "spent", session->spent,
		"totals", totals, "cost", session->cost, "damagedLines",
		(json_int_t)session->damaged_lines, "isAwaited", session->is_awaited,
		"thinkingLevel", session_thinking_level_at(session, session->oldest), "title",
		session_title(session), "model", json_text(buf_span(&session->model)), "replier",
		json_text(buf_span(&session->replier)), "name", json_text(buf_span(&session->name)),
		"ranWith", json_text(buf_span(&session->ran_with)));
}

/* The first step of an old change stands for all of them; see changes.c. */
static bool is_later_step(const char *id)
{
	return (strstr(id, "." SPOOL_APPEND ".") || strstr(id, "." SPOOL_REPLACE ".")) &&
	       !strstr(id, ".1\"");
}

static void add_ids_to_skip(const struct session *session, struct buf *ids)
{
	const char *id;
	json_t *index;

	buf_add(ids, session->skipped ? buf_span(&session->skipped_ids) : span_of("\n"));
	json_object_foreach (session->queue_ids, id, index)
		if ((size_t)json_integer_value(index) < session->oldest && !is_later_step(id))
			buf_printf(ids, "%s\n", id);
}

void index_cache_save(struct session *session)
{
	/* While another process writes, the index is that one's to save. */
	if (!session->stamp || session->stamp == session->cached_stamp ||
	    session->compaction == NO_ENTRY ||
	    session->entries[session->oldest].line_offset < WORTH_SKIPPING ||
	    session->stamp != index_cache_stamp(session->fd) || lock_is_held(session->fd, 0, NULL))
		return;
	char *folder = session_dir_path(session->path, NULL);
	int folder_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct buf text = { 0 }, ids = { 0 };

	add_ids_to_skip(session, &ids);
	json_add_new(&text, describe(session, ids.len));
	buf_add(&text, buf_span(&ids));
	if (file_replace_at(folder_fd, DIR_INDEX, buf_span(&text), false) == 0)
		session->cached_stamp = session->stamp;
	buf_release(&ids);
	buf_release(&text);
	file_close(&folder_fd);
	free(folder);
}
