#include "session/told.h"

#include <fcntl.h>
#include <stdlib.h>

#include "base/file.h"
#include "session/dir.h"

/* FILE.d/told has a line for each. Where it can't be kept, everything is news. */
static void tell_once(const char *session, const char *text)
{
	char *line = xformat("%s\n", text);
	char *path = session ? session_dir_path(session, DIR_TOLD) : NULL;
	int fd = path ? open(path, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600) : -1;
	struct buf told = { 0 };

	file_read_all(fd, &told, FILE_SIZE_MAX);
	if (!span_find(buf_span(&told), span_of(line))) {
		file_write_all(fd, span_of(line));
		complain("%s", line);
	}
	file_close(&fd);
	buf_release(&told);
	free(path);
	free(line);
}

void complain_once(const char *format, ...)
{
	struct buf text = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	tell_once(getenv("PI_SESSION_FILE"), buf_text(&text));
	buf_release(&text);
}

void complain_each_once(const char *session, const json_t *notices)
{
	for (size_t i = 0; i < json_array_size(notices); i++)
		tell_once(session, json_string_value(json_array_get(notices, i)));
}
