#include "edits.h"

#include <fcntl.h>
#include <stdlib.h>

#include "base/file.h"

static char *file_of_day(long day)
{
	char *name = xformat("edits-%ld", day), *path = store_shared_path(name);

	free(name);
	return path;
}

/* A new string. Paths that are not UTF-8 come out alike each time, which is all that is needed. */
static json_t *absolute_path(const struct store *store, const struct item *item)
{
	return *item->path == '/' ? json_textf("%s", item->path)
				  : json_textf("%s/%s", store->directory, item->path);
}

/* Without the log an undo names more files as perhaps not the agent's, so a failure is no error. */
void edits_log(const struct store *store, const char *session_path, const json_t *step,
	       const struct listing *changes)
{
	char *path = file_of_day(store_day_of(json_get_integer(step, "end", 0)));
	int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
	struct buf lines = { 0 };

	for (size_t at = 0; at + 1 < changes->count; at += 2) {
		const struct item *before = &changes->items[at], *after = before + 1;

		if (S_ISDIR(after->mode))
			continue;
		json_add_new(&lines, json_pack("{s:o, s:O, s:O, s:o, s:s, s:s}", "session",
					       json_text(span_of(session_path)), "start",
					       json_object_get(step, "start"), "end",
					       json_object_get(step, "end"), "path",
					       absolute_path(store, before), "before", before->blob,
					       "after", after->blob));
		buf_add_char(&lines, '\n');
	}
	file_write_all(fd, buf_span(&lines));
	buf_release(&lines);
	file_close(&fd);
	free(path);
}

json_t *edits_during(const json_t *step, const char *session_path)
{
	json_int_t start = json_get_integer(step, "start", 0),
		   end = json_get_integer(step, "end", 0);
	json_t *edits = json_object();
	struct buf lines = { 0 };

	for (long day = store_day_of(start); day <= store_day_of(end) + 1; day++) {
		char *path = file_of_day(day);

		file_read(path, &lines, SIZE_MAX / 2);
		free(path);
	}
	for (struct span rest = buf_span(&lines), line; span_next_line(&rest, &line);) {
		json_t *edit = json_parse(line, NULL);
		const char *path = json_get_string(edit, "path", NULL);

		if (path && !json_member_is(edit, "session", session_path) &&
		    json_get_integer(edit, "start", 0) <= end &&
		    json_get_integer(edit, "end", 0) >= start) {
			json_set_default_new(edits, path, json_array());
			json_array_append(json_object_get(edits, path), edit);
		}
		json_decref(edit);
	}
	buf_release(&lines);
	return edits;
}

enum author edits_author(const json_t *edits, const struct store *store, const struct item *before,
			 const struct item *after)
{
	if (!json_object_size(edits))
		return AUTHOR_US;
	json_t *path = absolute_path(store, before), *edit;
	const json_t *of_path = json_object_get(edits, json_string_value(path));
	const char *content = before->blob;
	bool began = false, ended = false;
	size_t index;

	json_decref(path);
	json_array_foreach (of_path, index, edit) {
		if (json_member_is(edit, "before", content)) {
			content = json_get_string(edit, "after", "");
			began = true;
		}
		if (began && !strcmp(content, after->blob))
			return AUTHOR_OTHER;
		ended |= json_member_is(edit, "after", after->blob);
	}
	return began || ended ? AUTHOR_BOTH : AUTHOR_US;
}
