#include "text_file.h"

#include <errno.h>
#include <sys/stat.h>

#include "file.h"
#include "record.h"
#include "utf8.h"

int text_file_decode(const char *path, struct span bytes, struct buf *out, struct buf *error)
{
	if (memchr(bytes.data, '\0', bytes.len)) {
		buf_printf(
			error,
			"%s: holds NUL bytes, as binary and UTF-16 files do; save it as UTF-8 text",
			path);
		return -1;
	}
	bytes = utf8_skip_bom(bytes);
	for (struct span line; span_next_line(&bytes, &line);) {
		bool ended = bytes.data > line.data + line.len;

		line.len -= ended && line.len && line.data[line.len - 1] == '\r';
		buf_add(out, line);
		buf_add_text(out, ended ? "\n" : "");
	}
	return 0;
}

int text_file_read(const char *path, struct buf *out, struct buf *error)
{
	struct buf bytes = { 0 };
	int result = file_read(path, &bytes, RECORD_SIZE_MAX);

	if (result < 0)
		buf_printf(error, "%s: %s", path, strerror(errno));
	else
		result = text_file_decode(path, buf_span(&bytes), out, error);
	buf_release(&bytes);
	return result;
}

int text_file_or_literal(const char *argument, struct buf *out, struct buf *error)
{
	struct stat status;
	bool looks_like_path = !strpbrk(argument, " \n") &&
			       (argument[0] == '/' || span_starts_with(span_of(argument), "./"));

	if (stat(argument, &status) == 0 ? !S_ISDIR(status.st_mode) : looks_like_path)
		return text_file_read(argument, out, error);
	buf_add_text(out, argument);
	return 0;
}
