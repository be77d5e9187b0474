/* Replies that come as application/vnd.amazon.eventstream. A frame, with big-endian numbers, is:
 *
 *	length (4)  length of headers (4)  CRC of both (4)  headers  payload  CRC of all that (4)
 */
#include <zlib.h>

#include "stream/stream.h"
#include "wire/wire.h"

enum { PRELUDE_LEN = 12, CRC_LEN = 4, FRAME_MAX = 16 * 1024 * 1024 };

/* The headers that matter. Each is absent or borrowed from the frame. */
struct headers {
	struct span message_type, event_type, error_type, error_message;
};

static uint32_t number_at(const char *bytes, size_t len)
{
	uint32_t number = 0;

	for (size_t i = 0; i < len; i++)
		number = number << 8 | (unsigned char)bytes[i];
	return number;
}

/* Whether the `len` bytes are followed by their CRC-32. */
static bool crc_follows(const char *bytes, size_t len)
{
	return crc32(0, (const Bytef *)bytes, (uInt)len) == number_at(bytes + len, CRC_LEN);
}

static bool take(struct span *rest, size_t len, struct span *taken)
{
	if (len > rest->len)
		return false;
	*taken = (struct span){ rest->data, len };
	*rest = span_from(*rest, len);
	return true;
}

/* Takes a length of `width` bytes, and then that many. */
static bool take_counted(struct span *rest, size_t width, struct span *taken)
{
	return take(rest, width, taken) && take(rest, number_at(taken->data, width), taken);
}

static bool take_value(struct span *rest, struct span *value)
{
	enum { BYTES = 6, STRING = 7 };
	static const unsigned char len_of_type[] = { 0, 0, 1, 2, 4, 8, 0, 0, 8, 16 };

	if (!take(rest, 1, value))
		return false;
	size_t type = number_at(value->data, 1);
	if (type == BYTES || type == STRING)
		return take_counted(rest, 2, value);
	return type < COUNT_OF(len_of_type) && take(rest, len_of_type[type], value);
}

static bool read_headers(struct span rest, struct headers *headers)
{
	struct span name, value;

	while (rest.len) {
		if (!take_counted(&rest, 1, &name) || !take_value(&rest, &value))
			return false;
		if (span_is(name, ":message-type"))
			headers->message_type = value;
		else if (span_is(name, ":event-type"))
			headers->event_type = value;
		else if (span_is(name, ":exception-type") || span_is(name, ":error-code"))
			headers->error_type = value;
		else if (span_is(name, ":error-message"))
			headers->error_message = value;
	}
	return true;
}

/* The status that the same exception has when it comes before the stream; 0 if that is unknown. */
static int64_t status_of(struct span type)
{
	static const struct {
		const char *type;
		int status;
	} exceptions[] = {
		{ "throttlingException", 429 },         { "internalServerException", 500 },
		{ "serviceUnavailableException", 503 }, { "modelStreamErrorException", 500 },
		{ "modelTimeoutException", 408 },       { "validationException", 400 },
	};

	for (size_t i = 0; i < COUNT_OF(exceptions); i++)
		if (span_is(type, exceptions[i].type))
			return exceptions[i].status;
	return 0;
}

static void read_error(struct failure *failure, const struct headers *headers, struct span payload)
{
	json_t *parsed = json_parse(payload, NULL);
	struct span message = json_span(json_object_get(parsed, "message"));
	struct buf error = { 0 };

	if (!message.len)
		message = headers->error_message.len ? headers->error_message : payload;
	emit(&error, "{'message':%q,'type':%q,'code':%d}", message, headers->error_type,
	     status_of(headers->error_type));
	failure_read(failure, 0, buf_span(&error));
	buf_release(&error);
	json_decref(parsed);
}

/* Returns false if the frame is broken. */
static bool read_frame(struct stream *stream, struct span frame)
{
	struct span payload = { frame.data + PRELUDE_LEN, frame.len - PRELUDE_LEN - CRC_LEN }, raw;
	struct headers headers = { 0 };
	struct buf event = { 0 };

	if (!crc_follows(frame.data, frame.len - CRC_LEN) ||
	    !take(&payload, number_at(frame.data + 4, 4), &raw) || !read_headers(raw, &headers))
		return false;
	stream->has_events = true;
	if (!span_is(headers.message_type, "event")) {
		read_error(&stream->reply->failure, &headers, payload);
		return true;
	}
	emit(&event, "{%q:%j}", headers.event_type, payload.len ? payload : span_of("{}"));
	bool is_json = stream_decode(stream, buf_span(&event));
	buf_release(&event);
	return is_json;
}

static void feed(struct stream *stream, struct span bytes)
{
	struct buf *pending = &stream->pending;
	struct failure *failure = &stream->reply->failure;
	struct span frame;

	buf_add(pending, bytes);
	struct span rest = buf_span(pending);
	while (stream_is_open(stream) && rest.len >= PRELUDE_LEN) {
		size_t len = number_at(rest.data, 4);
		bool is_frame = crc_follows(rest.data, PRELUDE_LEN - CRC_LEN) &&
				len >= PRELUDE_LEN + CRC_LEN && len <= FRAME_MAX;

		if (is_frame && !take(&rest, len, &frame))
			break;
		/* No frame starts with text, whose first byte would make it too long. */
		if (!is_frame && !stream->has_events && *rest.data)
			failure_set(failure, FAILURE_FINAL,
				    "the response is not an AWS event stream; check the base URL "
				    "and --api");
		else if (!is_frame || !read_frame(stream, frame))
			failure_set(failure, FAILURE_TRANSIENT, "the stream holds a broken frame");
	}
	buf_drop_front(pending, pending->len - rest.len);
}

/* Even after the model has stopped, a cut frame would have held what the reply cost. */
static void end(struct stream *stream, bool was_cut)
{
	struct buf *pending = &stream->pending;

	(void)was_cut;
	if (pending->len && stream_is_open(stream))
		failure_set(&stream->reply->failure, FAILURE_TRANSIENT,
			    "the stream ended inside a frame");
	buf_release(pending);
}

const struct framing aws_framing = { feed, end };
