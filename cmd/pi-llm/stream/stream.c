#include "stream/stream.h"

#include "base/utf8.h"
#include "proc/record.h"
#include "wire/wire.h"

enum { QUOTATION_MAX = 500 };

static void fail_quoting(struct reply *reply, enum failure_kind kind, const char *what,
			 struct span text)
{
	text = utf8_head(span_trim(text), QUOTATION_MAX);
	failure_set(&reply->failure, kind, "%s: %.*s", what, (int)text.len, text.data);
}

/* Data of several lines is put on one, since parts of it are passed on as they are. */
static bool make_valid(struct stream *stream, struct span *data)
{
	if (scan_is_valid(*data) && !memchr(data->data, '\n', data->len))
		return true;
	buf_clear(&stream->repaired);
	json_add_repaired(&stream->repaired, *data);
	*data = buf_span(&stream->repaired);
	return scan_is_valid(*data);
}

static void decode(struct stream *stream, struct span data)
{
	struct reply *reply = stream->reply;

	reply->changes = 0;
	reply->appended = NO_SPAN;
	reply->model->wire->decode(reply, data);
	shape_learn(&stream->shape, data, reply->changes == 1 ? reply->appended : NO_SPAN);
	stream->shape_block = reply->appended_to;
}

/* A broken last event only shows where the stream was cut, and is judged as that. */
static void read_event(struct stream *stream, const struct sse_event *event)
{
	struct reply *reply = stream->reply;
	struct span data = event->data, delta;

	stream->has_events = true;
	if (span_is(event->name, "error"))
		failure_read(&reply->failure, 0, span_trim(data).len ? data : event->name);
	else if ((delta = shape_match(&stream->shape, data)).data)
		reply_append(reply, stream->shape_block, delta);
	else if (scan_type(span_trim(data)) != '{')
		reply->complete =
			reply->model->wire->ends_with_done && span_is(span_trim(data), "[DONE]");
	else if (make_valid(stream, &data))
		decode(stream, data);
	else if (!stream->sse.ended)
		fail_quoting(reply, FAILURE_TRANSIENT, "the stream holds a broken event", data);
}

static void read_events(struct stream *stream)
{
	struct sse_event event;

	while (stream_is_open(stream) && sse_next(&stream->sse, &event))
		read_event(stream, &event);
	if (stream->sse.overflowed)
		failure_set(&stream->reply->failure, FAILURE_FINAL,
			    "an event of the stream passed %d MiB", RECORD_SIZE_MAX >> 20);
}

bool stream_may_end(const struct stream *stream)
{
	return stream->reply->stop && stream->reply->model->wire->may_end_at_stop;
}

void stream_feed(struct stream *stream, struct span bytes)
{
	sse_feed(&stream->sse, bytes);
	read_events(stream);
}

/* An error can come outside the events, even before a "[DONE]": as bare JSON or, from llama.cpp,
 * in a field of its own. */
static void read_stray_error(struct reply *reply, struct span stray)
{
	if (span_starts_with(stray, "error:")) {
		failure_read(&reply->failure, 0, span_from(stray, strlen("error:")));
		return;
	}
	json_t *parsed = json_parse(stray, NULL);
	const json_t *body = json_is_array(parsed) ? json_array_get(parsed, 0) : parsed;

	if (json_object_get(body, "error") || json_object_get(body, "detail"))
		failure_read(&reply->failure, 0, stray);
	json_decref(parsed);
}

static void judge_ending(struct stream *stream, const char *why)
{
	struct reply *reply = stream->reply;
	struct span stray = span_trim(buf_span(&stream->sse.stray));

	if (stray.len)
		read_stray_error(reply, stray);
	if (!stream_is_open(stream))
		return;
	if (!stream->has_events && stray.len && !why)
		fail_quoting(reply, FAILURE_FINAL,
			     "the response is not an event stream; check the base URL and --api",
			     stray);
	else if (!stream_may_end(stream))
		failure_set(&reply->failure, FAILURE_TRANSIENT, "the stream ended before %s%s%s",
			    stream->has_events ? "the reply was complete" : "any event came",
			    why ? ": " : "", why ? why : "");
}

void stream_end(struct stream *stream, const char *why)
{
	sse_end(&stream->sse);
	read_events(stream);
	judge_ending(stream, why);
	if (stream->reply->model->wire->conclude)
		stream->reply->model->wire->conclude(stream->reply);
	sse_release(&stream->sse);
	buf_release(&stream->repaired);
	buf_release(&stream->shape.event);
}
