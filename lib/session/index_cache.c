/* FILE.d/index: where the transcript of a compacted session begins, and what the lines before that
 * add up to. It is only a cache, and holds for one exact state of the file.
 *
 * After its line of JSON come the queue ids of those lines, one a line. They may be many, and are
 * seldom asked for, so they are searched as text. */
#include "session/session.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "session/dir.h"
#include "session/spool.h"

enum { WORTH_SKIPPING = 256 * 1024 };

uint64_t index_cache_stamp(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 ? file_stamp(&status) : 0;
}

static json_t *key_of(const struct session *session)
{
	return json_textf("%s %016" PRIx64, PI_VERSION, session->stamp);
}

json_t *index_cache_load(struct session *session)
{
	char *path = session_dir_path(session->path, DIR_INDEX);
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	json_t *key = key_of(session), *cache = NULL;
	struct buf *text = &session->skipped_ids;

	if (fd >= 0 && file_read_all(fd, text, FILE_SIZE_MAX) == 0) {
		size_t len = strcspn(buf_text(text), "\n");

		cache = json_parse((struct span){ buf_text(text), len }, NULL);
		buf_drop_front(text, len);
	}
	if (!json_equal(json_object_get(cache, "key"), key) || !json_object_get(cache, "totals") ||
	    json_get_integer(cache, "idsSize", -1) != (json_int_t)text->len) {
		json_decref(cache);
		cache = NULL;
		buf_release(text);
	}
	json_decref(key);
	file_close(&fd);
	free(path);
	return cache;
}

void index_cache_restore(struct session *session, const json_t *cache)
{
	const char *level = json_get_string(cache, "thinkingLevel", NULL);

	session->cached_stamp = session->stamp;
	json_object_update(session->choices, json_object_get(cache, "choices"));
	session->cost = json_number_value(json_object_get(cache, "cost"));
	for (size_t i = 0; i < TOTAL_COUNT; i++)
		session->totals[i] =
			json_number_value(json_array_get(json_object_get(cache, "totals"), i));
	session->damaged_lines = (size_t)json_get_integer(cache, "damagedLines", 0);
	session->is_awaited = json_get_flag(cache, "isAwaited");
	session->skipped_level = level ? xstrdup(level) : NULL;
	buf_clear(&session->model);
	buf_add(&session->model, json_span(json_object_get(cache, "model")));
	buf_clear(&session->name);
	buf_add(&session->name, json_span(json_object_get(cache, "name")));
	if (!session->ran_with.len)
		buf_add(&session->ran_with, json_span(json_object_get(cache, "ranWith")));
}

static json_t *describe(const struct session *session, size_t ids_size)
{
	json_t *totals = json_array();

	for (size_t i = 0; i < TOTAL_COUNT; i++)
		json_array_append_new(totals, json_real(session->totals[i]));
	return json_pack("{s:o, s:I, s:O, s:o, s:f, s:I, s:b, s:s*, s:o, s:o, s:o, s:I}", "key",
			 key_of(session), "offset",
			 (json_int_t)session->entries[session->oldest].line_offset, "choices",
			 session->choices, "totals", totals, "cost", session->cost, "damagedLines",
			 (json_int_t)session->damaged_lines, "isAwaited", session->is_awaited,
			 "thinkingLevel", session_thinking_level_at(session, session->oldest),
			 "model", json_text(buf_span(&session->model)), "name",
			 json_text(buf_span(&session->name)), "ranWith",
			 json_text(buf_span(&session->ran_with)), "idsSize", (json_int_t)ids_size);
}

/* The first step of an old change stands for all of them; see changes.c. */
static bool is_later_step(const char *id)
{
	return (strstr(id, "." SPOOL_APPEND ".") || strstr(id, "." SPOOL_REPLACE ".")) &&
	       !strstr(id, ".1\"");
}

static void add_ids_to_skip(struct session *session)
{
	const char *id;
	json_t *index;

	if (!session->skipped_ids.len)
		buf_add_char(&session->skipped_ids, '\n');
	json_object_foreach (session->queue_ids, id, index)
		if ((size_t)json_integer_value(index) < session->oldest && !is_later_step(id))
			buf_printf(&session->skipped_ids, "%s\n", id);
}

void index_cache_save(struct session *session)
{
	if (!session->stamp || session->stamp == session->cached_stamp ||
	    session->compaction == NO_ENTRY ||
	    session->entries[session->oldest].line_offset < WORTH_SKIPPING ||
	    session->stamp != index_cache_stamp(session->fd))
		return;
	char *folder = session_dir_path(session->path, NULL);
	int folder_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct buf text = { 0 };

	size_t skipped_size = session->skipped_ids.len;

	session->cached_stamp = session->stamp;
	add_ids_to_skip(session);
	json_t *cache = describe(session, session->skipped_ids.len);
	if (cache) {
		json_add_new(&text, cache);
		buf_add(&text, buf_span(&session->skipped_ids));
		file_replace_at(folder_fd, DIR_INDEX, buf_span(&text), false);
	}
	buf_set_len(&session->skipped_ids, skipped_size);
	buf_release(&text);
	file_close(&folder_fd);
	free(folder);
}
