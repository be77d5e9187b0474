#include "agent/edit_log.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/dirs.h"
#include "base/file.h"
#include "base/path.h"

static int open_day(int64_t wall_ms, int flags)
{
	char *name = xformat("checkpoints/edits-%ld", (long)(wall_ms / MS_A_DAY)),
	     *path = dirs_state(name);
	int fd = path ? open(path, flags | O_CLOEXEC, 0600) : -1;

	free(path);
	free(name);
	return fd;
}

void edit_log_turn_on(void)
{
	close(open_day(clock_wall_ms(), O_WRONLY | O_CREAT));
	close(open_day(clock_wall_ms() + MS_A_DAY, O_WRONLY | O_CREAT));
}

void edit_log_begin(json_t **edits, const char *session_path, const char *path)
{
	int fd = open_day(clock_wall_ms(), O_RDONLY);
	char *real = fd >= 0 ? path_resolve(path, NULL) : NULL;

	file_close(&fd);
	if (!real)
		return;
	*edits = *edits ? *edits : json_array();
	json_array_append_new(*edits, json_pack("{s:o, s:o, s:I}", "session",
						json_text(span_of(session_path)), "path",
						json_text(span_of(real)), "start",
						(json_int_t)clock_wall_ms()));
	free(real);
}

void edit_log_end(json_t **edits)
{
	int fd = *edits ? open_day(clock_wall_ms(), O_WRONLY | O_APPEND) : -1;
	struct buf lines = { 0 };
	json_t *edit;
	size_t index;

	json_array_foreach (*edits, index, edit) {
		json_object_set_new(edit, "end", json_integer(clock_wall_ms()));
		json_add(&lines, edit);
		buf_add_char(&lines, '\n');
	}
	file_write_all(fd, buf_span(&lines));
	buf_release(&lines);
	file_close(&fd);
	json_decref(*edits);
	*edits = NULL;
}

json_t *edit_log_read(json_int_t start_ms, json_int_t end_ms, const char *session_path)
{
	json_t *others = json_object();
	struct buf lines = { 0 };

	for (json_int_t day = start_ms / MS_A_DAY; day <= end_ms / MS_A_DAY + 1; day++) {
		int fd = open_day(day * MS_A_DAY, O_RDONLY);

		file_read_all(fd, &lines, FILE_SIZE_MAX);
		file_close(&fd);
	}
	for (struct span rest = buf_span(&lines), line; span_next_line(&rest, &line);) {
		json_t *edit = json_parse(line, NULL);
		const char *path = json_get_string(edit, "path", NULL);

		if (path && !json_member_is(edit, "session", session_path) &&
		    json_get_integer(edit, "start", 0) <= end_ms &&
		    json_get_integer(edit, "end", 0) >= start_ms)
			json_object_set_new(others, path, json_true());
		json_decref(edit);
	}
	buf_release(&lines);
	return others;
}
