#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/utf8.h"
#include "edit/lines.h"
#include "message/image.h"
#include "safe_file.h"

enum {
	WINDOW_SIZE = 60 * 1024,
	/* In a larger file, counting the lines would cost more than the total is worth. */
	COUNTED_SIZE_MAX = 64 * 1024 * 1024,
};

enum { SAMPLE_LEN = 8192, CONTROLS_MIN = 3, BYTES_PER_CONTROL = 32 };

/* Files that are not text, known by their first bytes. */
static const struct binary_kind {
	const char *magic;
	size_t len;
	const char *name, *commands;
} kinds[] = {
	{ "\177ELF", 4, "an ELF binary", "readelf, objdump or strings" },
	{ "PK\3\4", 4, "a zip archive", "unzip -l or unzip -p" },
	{ "PK\5\6", 4, "a zip archive", "unzip -l" },
	{ "SQLite format 3\0", 16, "an SQLite database", "sqlite3" },
	{ "%PDF-", 5, "a PDF document", "pdftotext" },
	{ "\x1f\x8b", 2, "gzip data", "zcat or tar -tf" },
	{ "\3757zXZ", 5, "xz data", "xzcat or tar -tf" },
	{ "\x28\xb5\x2f\xfd", 4, "zstd data", "zstdcat or tar -tf" },
	{ "\xff\xfe\0\0", 4, "UTF-32 text", "iconv -f UTF-32 -t UTF-8" },
	{ "\xff\xfe", 2, "UTF-16 text", "iconv -f UTF-16 -t UTF-8" },
	{ "\xfe\xff", 2, "UTF-16 text", "iconv -f UTF-16 -t UTF-8" },
};

/* Text may have control characters as separators, but then it has no NUL, and it is either UTF-8
 * or uses only one or two of them. */
static bool looks_binary(struct span sample)
{
	size_t controls = 0, different = 0;
	bool seen['\033'] = { 0 };

	for (size_t i = 0; i < sample.len; i++) {
		unsigned char byte = (unsigned char)sample.data[i];

		if (byte >= '\033' || (byte >= '\a' && byte <= '\r'))
			continue;
		controls++;
		different += !seen[byte];
		seen[byte] = true;
	}
	return controls >= CONTROLS_MIN && controls > sample.len / BYTES_PER_CONTROL &&
	       (seen[0] || (different >= CONTROLS_MIN && utf8_first_bad_line(sample)));
}

/* NULL for text in any encoding that keeps ASCII as it is, even with a stray NUL. */
static const struct binary_kind *binary_kind(struct span start)
{
	static const struct binary_kind other = { .name = "binary data",
						  .commands = "file, strings or od -c" };
	size_t len = utf8_head(start, SAMPLE_LEN).len;

	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (len >= kinds[i].len && !memcmp(start.data, kinds[i].magic, kinds[i].len))
			return &kinds[i];
	return looks_binary((struct span){ start.data, len }) ? &other : NULL;
}

/* A window that moves through the file. */
struct reader {
	int fd, error;
	struct buf *window;
	bool ended;
};

/* Reads until the window holds more than a result may, or the file ends. */
static void fill(struct reader *reader)
{
	struct buf *window = reader->window;

	while (!reader->ended && window->len <= RESULT_BYTES_MAX + 1) {
		size_t room = WINDOW_SIZE - window->len;
		ssize_t count = read(reader->fd, buf_reserve(window, room), room);

		reader->ended = count <= 0;
		reader->error = count < 0 ? errno : 0;
		buf_set_len(window, window->len + (count > 0 ? (size_t)count : 0));
	}
}

/* Returns how many lines there were to pass. */
static size_t pass_lines(struct reader *reader, size_t count)
{
	size_t passed = 0;
	bool mid_line = false;

	for (fill(reader); passed < count && reader->window->len; fill(reader)) {
		struct span text = buf_span(reader->window);

		text.len = lines_forward(text, 0, count - passed);
		passed += lines_count_newlines(text);
		mid_line = !lines_at_start(text, text.len);
		buf_drop_front(reader->window, text.len);
	}
	return passed + mid_line;
}

/* The length of the whole lines that fit a result. The last newline is free. */
static size_t fitting_len(struct span text, size_t line_limit)
{
	size_t len = lines_forward(text, 0, line_limit);

	if (len - (len && lines_at_start(text, len)) <= RESULT_BYTES_MAX)
		return len;
	return lines_back(text, RESULT_BYTES_MAX + 1, 0);
}

/* Cuts the text to `len` and says how to get the rest. */
static void cut(struct call *call, const struct safe_file *file, struct reader reader, size_t first,
		size_t len)
{
	struct buf rest = { 0 };

	buf_add(&rest, span_from(buf_span(&call->text), len));
	buf_set_len(&call->text, len);
	reader.window = &rest;

	size_t last = first + lines_count(buf_span(&call->text)) - 1;
	call_note(call, "[Showing lines %zu-%zu", first, last);
	if (file->status.st_size <= COUNTED_SIZE_MAX)
		buf_printf(&call->text, " of %zu", last + pass_lines(&reader, COUNTED_SIZE_MAX));
	buf_printf(&call->text, ". Use offset=%zu to continue.]", last + 1);
	buf_release(&rest);
}

static bool read_text(struct call *call, const struct safe_file *file, struct reader *reader)
{
	size_t first = call_count(call, "offset", 1, 1);
	size_t limit = call_count(call, "limit", 1, RESULT_LINES_MAX);
	size_t passed = pass_lines(reader, first - 1);

	if (reader->error) {
		buf_clear(&call->text);
		errno = reader->error;
		return call_fail_on(call, "read", file->path);
	}
	if (!call->text.len)
		return first == 1 ||
		       call_fail(call, "offset is past the end of %s, which has %zu line%s",
				 file->path, passed, passed == 1 ? "" : "s");
	size_t len = fitting_len(buf_span(&call->text),
				 limit < RESULT_LINES_MAX ? limit : RESULT_LINES_MAX);
	if (!len) {
		buf_clear(&call->text);
		call_note(call,
			  "[Line %zu is over 50 KB. Use bash to see part of it: "
			  "sed -n %zup FILE | head -c %d]",
			  first, first, RESULT_BYTES_MAX);
	} else if (len < call->text.len) {
		cut(call, file, *reader, first, len);
	}
	return true;
}

static bool read_image(struct call *call, const struct safe_file *file)
{
	struct buf bytes = call->text, error = { 0 };
	json_t *block = NULL;

	call->text = (struct buf){ 0 };
	if (file_read_all(file->fd, &bytes, FILE_SIZE_MAX) < 0)
		call_fail_on(call, "read", file->path);
	else if ((block = image_block(buf_span(&bytes), &error)))
		call_note(call, "Read image file [%s]", json_get_string(block, "mimeType", ""));
	else
		call_note(call, "Cannot read %s: %s", file->path, buf_text(&error));
	call->blocks = json_pack("[o*]", block);
	buf_release(&bytes);
	buf_release(&error);
	return block != NULL;
}

static bool is_in_range(struct call *call, const char *name)
{
	double count = json_number_value(json_object_get(call->arguments, name));

	return count >= 0 || call_fail(call, "%s must not be negative; received %g", name, count);
}

static bool read_file(struct call *call, const struct safe_file *file)
{
	struct reader reader = { .fd = file->fd, .window = &call->text };

	fill(&reader);
	if (image_type(buf_span(&call->text)))
		return read_image(call, file);
	const struct binary_kind *kind = binary_kind(buf_span(&call->text));
	if (!kind)
		return read_text(call, file, &reader);
	buf_clear(&call->text);
	return call_fail(call, "Cannot show %s: it is %s, %jd bytes. Use bash with %s.", file->path,
			 kind->name, (intmax_t)file->status.st_size, kind->commands);
}

static bool run_read(struct call *call)
{
	struct safe_file file;
	bool succeeded = safe_file_open(call, &file) && is_in_range(call, "offset") &&
			 is_in_range(call, "limit") && read_file(call, &file);

	file_close(&file.fd);
	return succeeded;
}

static const struct parameter parameters[] = {
	{ "path", "string", .required = true },
	{ "offset", "number", "First line, from 1", .required = false },
	{ "limit", "number", "Most lines", .required = false },
	{ 0 },
};

const struct tool read_tool = {
	.name = "read",
	.description = "Read a text file, 2000 lines or 50 KB at a time, or look at an image.",
	.parameters = parameters,
	.read_only = true,
	.tidy = true,
	.run = run_read,
};
