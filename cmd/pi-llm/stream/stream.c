#include "stream/stream.h"

#include "wire/wire.h"

void stream_feed(struct stream *stream, struct span bytes)
{
	stream->reply->model->wire->framing->feed(stream, bytes);
}

/* Servers that count in UTF-16 may cut a character in two. */
static void note_half_characters(struct reply *reply, struct span event)
{
	for (size_t at = 1; at < event.len; at++) {
		uint32_t half;

		if (event.data[at] != '\\')
			continue;
		size_t len = scan_unicode_escape(span_from(event, at), &half);
		if (len && is_surrogate(half) && half >= 0xdc00 && event.data[at - 1] == '"')
			reply->low_surrogate = half;
		if (len && is_surrogate(half) && half < 0xdc00 &&
		    scan_type(span_from(event, at + len)) == '"')
			reply->high_surrogate = half;
		at += len ? len - 1 : 1;
	}
}

/* An event of several lines is put on one, since parts of it are passed on as they are. */
bool stream_decode(struct stream *stream, struct span event)
{
	bool valid = scan_is_valid(event) && !memchr(event.data, '\n', event.len);
	struct buf repaired = { 0 };

	stream->reply->high_surrogate = stream->reply->low_surrogate = 0;
	if (!valid) {
		note_half_characters(stream->reply, event);
		json_add_repaired(&repaired, event);
		event = buf_span(&repaired);
		valid = scan_is_valid(event);
	}
	if (valid)
		stream->reply->model->wire->decode(stream->reply, event);
	buf_release(&repaired);
	return valid;
}

bool stream_may_end(const struct stream *stream)
{
	return stream->reply->stop && stream->reply->model->wire->may_end_at_stop;
}

void stream_end(struct stream *stream, const char *why)
{
	struct reply *reply = stream->reply;

	reply->model->wire->framing->end(stream, why != NULL);
	if (stream_is_open(stream) && !stream_may_end(stream))
		failure_set(&reply->failure, FAILURE_TRANSIENT, "the stream ended before %s%s%s",
			    stream->has_events ? "the reply was complete" : "any event came",
			    why ? ": " : "", why ? why : "");
	if (reply->model->wire->conclude)
		reply->model->wire->conclude(reply);
}
