/* Writes the frames of an AWS event stream. */
#ifndef PI_TESTS_AWS_FRAME_H
#define PI_TESTS_AWS_FRAME_H

#include "base/buf.h"

static inline void frame_add_number(struct buf *out, size_t number, int width)
{
	while (width--)
		buf_add_char(out, (char)(number >> 8 * width));
}

static inline void frame_add_crc(struct buf *out, size_t start)
{
	uint32_t crc = UINT32_MAX;

	for (size_t bit = 8 * start; bit < 8 * out->len; bit++)
		crc = crc >> 1 ^
		      ((crc ^ (unsigned char)out->data[bit / 8] >> bit % 8) & 1) * 0xedb88320;
	frame_add_number(out, ~crc, 4);
}

static inline void frame_add_header(struct buf *headers, const char *name, struct span value)
{
	buf_printf(headers, "%c%s\7", (char)strlen(name), name);
	frame_add_number(headers, value.len, 2);
	buf_add(headers, value);
}

static inline void frame_add(struct buf *out, struct span headers, struct span payload)
{
	size_t start = out->len;

	frame_add_number(out, headers.len + payload.len + 16, 4);
	frame_add_number(out, headers.len, 4);
	frame_add_crc(out, start);
	buf_add(out, headers);
	buf_add(out, payload);
	frame_add_crc(out, start);
}

/* A frame for each line "TYPE PAYLOAD". A type that ends in "Exception" makes an exception, and
 * the type "-" a frame whose headers are the line's bytes. */
static inline void frame_add_lines(struct buf *out, struct span lines)
{
	for (struct span line; span_next_line(&lines, &line);) {
		const char *space = memchr(line.data, ' ', line.len);
		struct span type = { line.data, space ? (size_t)(space - line.data) : line.len };
		struct span payload = span_from(line, type.len + (space != NULL));
		bool fails = type.len > 9 && span_is(span_from(type, type.len - 9), "Exception");
		struct buf headers = { 0 };

		frame_add_header(&headers, fails ? ":exception-type" : ":event-type", type);
		frame_add_header(&headers, ":message-type", span_of(fails ? "exception" : "event"));
		frame_add(out, span_is(type, "-") ? payload : buf_span(&headers), payload);
		buf_release(&headers);
	}
}

#endif
