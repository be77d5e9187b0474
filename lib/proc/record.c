#include "proc/record.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "base/output.h"
#include "base/utf8.h"
#include "json/json.h"
#include "json/scan.h"

enum { READ_SIZE = 64 * 1024, QUOTATION_MAX = 60 };

static void forget_consumed(struct record_reader *reader)
{
	if (reader->start == reader->input.len)
		buf_clear(&reader->input);
	else
		buf_drop_front(&reader->input, reader->start);
	reader->line_start -= reader->start;
	reader->searched -= reader->start;
	reader->start = 0;
}

ssize_t record_fill(struct record_reader *reader, int fd)
{
	ssize_t count;

	forget_consumed(reader);
	do
		count = read(fd, buf_reserve(&reader->input, READ_SIZE), READ_SIZE);
	while (count < 0 && errno == EINTR);
	if (count > 0 && reader->tap)
		reader->tap->take(
			reader->tap,
			(struct span){ reader->input.data + reader->input.len, (size_t)count });
	if (count > 0)
		buf_set_len(&reader->input, reader->input.len + (size_t)count);
	else if (count == 0 || errno != EAGAIN)
		reader->ended = true;
	return count;
}

static void consume(struct record_reader *reader)
{
	reader->start = reader->line_start = reader->searched;
	reader->open_brackets = 0;
}

/* Finds the end of the next line. Lines from `start` on stay in the buffer. */
static enum record_status find_line(struct record_reader *reader, struct span *line)
{
	const char *data = buf_text(&reader->input);
	const char *newline;

	for (;;) {
		newline =
			memchr(data + reader->searched, '\n', reader->input.len - reader->searched);
		reader->searched = newline ? (size_t)(newline + 1 - data) : reader->input.len;
		if (!reader->skipping)
			break;
		consume(reader);
		if (!newline)
			return reader->ended ? RECORD_END : RECORD_WAIT;
		reader->skipping = false;
	}
	if (reader->start == reader->line_start)
		reader->line = reader->lines_read + 1;
	size_t end = reader->searched - (newline != NULL);
	if (end - reader->start > RECORD_SIZE_MAX) {
		snprintf(reader->error, sizeof(reader->error),
			 "line %zu: a record may not exceed %d MiB; send it in parts", reader->line,
			 RECORD_SIZE_MAX >> 20);
		reader->skipping = !newline;
		reader->lines_read++;
		consume(reader);
		return RECORD_BAD;
	}
	if (!newline && !reader->ended)
		return RECORD_WAIT;
	if (!newline && end == reader->line_start)
		return RECORD_END;
	*line = (struct span){ data + reader->line_start, end - reader->line_start };
	if (!reader->lines_read++)
		*line = utf8_skip_bom(*line);
	reader->line_start = reader->searched;
	return RECORD_READY;
}

enum record_status record_next_line(struct record_reader *reader, struct span *line)
{
	enum record_status status = find_line(reader, line);

	if (status == RECORD_READY) {
		line->len -= line->len && line->data[line->len - 1] == '\r';
		consume(reader);
	}
	return status;
}

enum record_status record_next_bytes(struct record_reader *reader, struct span *bytes)
{
	*bytes = span_from(buf_span(&reader->input), reader->start);
	reader->searched = reader->input.len;
	consume(reader);
	if (bytes->len)
		return RECORD_READY;
	return reader->ended ? RECORD_END : RECORD_WAIT;
}

/* Counts the line's brackets. True if the record goes on in the next line; a string never does. */
static bool stays_open(struct record_reader *reader, struct span line)
{
	bool in_string = false;

	for (size_t i = 0; i < line.len; i++) {
		char byte = line.data[i];
		if (byte == '"')
			in_string = !in_string;
		else if (in_string)
			i += byte == '\\';
		else
			reader->open_brackets +=
				(byte == '{' || byte == '[') - (byte == '}' || byte == ']');
	}
	return !in_string && reader->open_brackets > 0 && reader->open_brackets <= JSON_DEPTH_MAX;
}

static enum record_status refuse(struct record_reader *reader, struct span text)
{
	json_error_t why;
	json_t *value = json_parse(text, &why);
	struct span quotation = utf8_head(text, QUOTATION_MAX);

	if (text.data[0] != '{' || value)
		snprintf(reader->error, sizeof(reader->error),
			 "line %zu: expected a JSON object, got '%.*s'", reader->line,
			 (int)quotation.len, quotation.data);
	else if (json_error_code(&why) == json_error_stack_overflow)
		snprintf(reader->error, sizeof(reader->error),
			 "line %zu: JSON may not nest deeper than %d levels", reader->line,
			 JSON_DEPTH_MAX);
	else
		snprintf(reader->error, sizeof(reader->error), "line %zu: invalid JSON: %.140s",
			 reader->line + (why.line > 1 ? (size_t)why.line - 1 : 0), why.text);
	json_decref(value);
	return RECORD_BAD;
}

/* Joins the lines since `start` into one record, and repairs its strings and numbers. */
static enum record_status repair_record(struct record_reader *reader, struct span *record)
{
	struct span text = { reader->input.data + reader->start, reader->searched - reader->start };

	text = span_trim(utf8_skip_bom(text));
	consume(reader);
	buf_clear(&reader->repaired);
	json_add_repaired(&reader->repaired, text);
	*record = buf_span(&reader->repaired);
	return text.data[0] == '{' && scan_is_valid(*record) ? RECORD_READY : refuse(reader, text);
}

enum record_status record_next(struct record_reader *reader, struct span *record)
{
	enum record_status status;
	struct span line;

	while ((status = find_line(reader, &line)) == RECORD_READY) {
		bool is_first = !reader->open_brackets;

		/* Files that were joined with cat may each start with a byte order mark. */
		line = span_trim(is_first ? utf8_skip_bom(line) : line);
		if (is_first && !line.len) {
			consume(reader);
		} else if (is_first && line.data[0] == '{' && scan_is_valid(line)) {
			consume(reader);
			*record = line;
			return RECORD_READY;
		} else if ((is_first && line.data[0] != '{') || !stays_open(reader, line)) {
			return repair_record(reader, record);
		}
	}
	return status == RECORD_END && reader->open_brackets ? repair_record(reader, record)
							     : status;
}

enum record_status record_read(struct record_reader *reader, int fd, struct span *record)
{
	enum record_status status;

	while ((status = record_next(reader, record)) == RECORD_WAIT) {
		if (record_fill(reader, fd) < 0 && !file_can_retry(fd, POLLIN)) {
			snprintf(reader->error, sizeof(reader->error), "%s", strerror(errno));
			return RECORD_BAD;
		}
	}
	return status;
}

void record_reader_release(struct record_reader *reader)
{
	if (reader->tap)
		reader->tap->take(reader->tap, NO_SPAN);
	reader->tap = NULL;
	buf_release(&reader->input);
	buf_release(&reader->repaired);
	*reader = (struct record_reader){ 0 };
}

bool record_can_be_wrapped(struct span text)
{
	enum { WRAPPER_DEPTH = 4, WRAPPER_SIZE = 4096 };

	return text.len < JSON_DEPTH_MAX || (text.len <= RECORD_SIZE_MAX - WRAPPER_SIZE &&
					     scan_is_valid_within(text, WRAPPER_DEPTH));
}

int record_write_new(int fd, json_t *record)
{
	struct buf line = { 0 };

	json_add_new(&line, record);
	buf_add_char(&line, '\n');
	int result = file_write_all(fd, buf_span(&line));
	buf_release(&line);
	return result;
}

void record_print_new(json_t *record)
{
	struct buf line = { 0 };

	json_add_new(&line, record);
	output_line(&line);
}
