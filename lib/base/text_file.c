#include "base/text_file.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/program.h"
#include "base/utf8.h"

void text_file_check_encoding(const char *path, struct span bytes)
{
	size_t line = utf8_first_bad_line(bytes);

	if (line)
		complain(TEXT_FILE_NOT_UTF8, path, line);
}

bool text_file_check(const char *path, struct span bytes, struct buf *error)
{
	if (memchr(bytes.data, '\0', bytes.len)) {
		buf_printf(
			error,
			"%s: holds NUL bytes, as binary and UTF-16 files do; save it as UTF-8 text",
			path);
		return false;
	}
	text_file_check_encoding(path, bytes);
	return true;
}

bool text_file_decode(const char *path, struct span bytes, struct buf *out, struct buf *error)
{
	if (!text_file_check(path, bytes, error))
		return false;
	bytes = utf8_skip_bom(bytes);
	/* Read as one line, a file whose lines end in CR could pass for a comment. */
	if (!memchr(bytes.data, '\n', bytes.len)) {
		for (size_t i = 0; i < bytes.len; i++)
			buf_add_char(out, bytes.data[i] == '\r' ? '\n' : bytes.data[i]);
		return true;
	}
	for (struct span line; span_next_line(&bytes, &line);) {
		bool ended = bytes.data > line.data + line.len;

		line.len -= ended && line.len && line.data[line.len - 1] == '\r';
		buf_add(out, line);
		buf_add_text(out, ended ? "\n" : "");
	}
	return true;
}

bool text_file_read(const char *path, struct buf *out, struct buf *error)
{
	struct buf bytes = { 0 };
	bool done = file_read(path, &bytes, FILE_SIZE_MAX) == 0;

	if (!done)
		buf_printf(error, "%s: %s", path, strerror(errno));
	done = done && text_file_decode(path, buf_span(&bytes), out, error);
	buf_release(&bytes);
	return done;
}

/* A mistyped file name must be an error, not become the text. */
static bool looks_like_path(const char *argument)
{
	const char *suffix = strrchr(argument, '.');

	return !strpbrk(argument, " \n") &&
	       (argument[0] == '/' || span_starts_with(span_of(argument), "./") ||
		(suffix && (!strcmp(suffix, ".md") || !strcmp(suffix, ".txt"))));
}

bool text_file_is_meant(const char *argument, const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 ? !S_ISDIR(status.st_mode) : looks_like_path(argument);
}

bool text_file_or_literal(const char *argument, struct buf *out, struct buf *error)
{
	if (text_file_is_meant(argument, argument))
		return text_file_read(argument, out, error);
	buf_add_text(out, argument);
	return true;
}
