#include "net/sse.h"

#include <limits.h>

#include "base/utf8.h"
#include "proc/record.h"
#include "json/scan.h"

enum { STRAY_MAX = 16 * 1024 };

void sse_feed(struct sse *sse, struct span bytes)
{
	sse->input = bytes;
}

void sse_end(struct sse *sse)
{
	sse->input = NO_SPAN;
	sse->ended = true;
}

/* Takes the input up to the next line ending; false if there is none, and all was taken. */
static bool take_line(struct sse *sse, struct span *line)
{
	if (sse->after_cr && sse->input.len) {
		sse->input = span_from(sse->input, sse->input.data[0] == '\n');
		sse->after_cr = false;
	}
	*line = sse->input;
	if (!line->len)
		return false;
	const char *lf = memchr(line->data, '\n', line->len);
	const char *cr = memchr(line->data, '\r', lf ? (size_t)(lf - line->data) : line->len);

	if (cr || lf)
		line->len = (size_t)((cr ? cr : lf) - line->data);
	sse->input = span_from(sse->input, line->len + (cr || lf));
	sse->after_cr = cr != NULL;
	return cr || lf;
}

static bool is_field(struct span line, const char *name, struct span *value)
{
	size_t len = strlen(name);

	if (line.len < len || memcmp(line.data, name, len) != 0 ||
	    (line.len > len && line.data[len] != ':'))
		return false;
	*value = span_from(line, len + (line.len > len));
	*value = span_from(*value, value->len && value->data[0] == ' ');
	return true;
}

static void read_field(struct sse *sse, struct span line)
{
	struct span value;

	if (is_field(line, "data", &value)) {
		buf_add(&sse->data, value);
		buf_add_char(&sse->data, '\n');
	} else if (is_field(line, "event", &value)) {
		buf_set_len(&sse->name, 0);
		buf_add(&sse->name, value);
	} else if (is_field(line, "id", &value)) {
		buf_set_len(&sse->next_id, 0);
		buf_add(&sse->next_id, value);
		sse->has_next_id = true;
	} else if (is_field(line, "retry", &value)) {
		int64_t delay = scan_is_valid(value) ? scan_integer(span_trim(value), 0) : 0;
		sse->retry_ms = delay > 0 && delay <= INT_MAX ? (int)delay : sse->retry_ms;
	} else if (line.data[0] != ':' && sse->stray.len < STRAY_MAX) {
		buf_add(&sse->stray, utf8_head(line, STRAY_MAX));
		buf_add_char(&sse->stray, '\n');
	}
}

static void take_id(struct sse *sse)
{
	if (!sse->has_next_id)
		return;
	buf_set_len(&sse->id, 0);
	buf_add(&sse->id, buf_span(&sse->next_id));
	sse->has_next_id = false;
}

/* Reads fields up to the end of an event; false if the input runs out first. */
static bool read_event(struct sse *sse)
{
	for (;;) {
		struct span line;
		bool whole = take_line(sse, &line);

		sse->overflowed |= sse->line.len + line.len + sse->data.len > RECORD_SIZE_MAX;
		if (sse->overflowed)
			return false;
		if (!whole || sse->line.len) {
			buf_add(&sse->line, line);
			line = buf_span(&sse->line);
		}
		if (!whole && !sse->ended)
			return false;
		if (!sse->started)
			line = utf8_skip_bom(line);
		sse->started = true;
		if (line.len)
			read_field(sse, line);
		buf_clear(&sse->line);
		if (!line.len && whole)
			take_id(sse);
		if (!line.len)
			return whole || sse->data.len;
	}
}

bool sse_next(struct sse *sse, struct sse_event *event)
{
	do {
		if (sse->delivered) {
			buf_clear(&sse->name);
			buf_clear(&sse->data);
		}
		sse->delivered = read_event(sse);
	} while (sse->delivered && sse->data.len <= 1);

	if (sse->delivered)
		*event = (struct sse_event){ buf_span(&sse->name),
					     { sse->data.data, sse->data.len - 1 } };
	return sse->delivered;
}

void sse_release(struct sse *sse)
{
	buf_release(&sse->id);
	buf_release(&sse->next_id);
	buf_release(&sse->stray);
	buf_release(&sse->line);
	buf_release(&sse->name);
	buf_release(&sse->data);
	*sse = (struct sse){ 0 };
}
