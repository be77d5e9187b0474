/* Replies that come as server-sent events. */
#include "proc/record.h"
#include "stream/stream.h"
#include "wire/wire.h"

/* A broken last event only shows where the stream was cut, so stream_end() reports that. */
static void read_event(struct stream *stream, const struct sse_event *event, bool is_last)
{
	struct reply *reply = stream->reply;
	struct span data = span_trim(event->data);

	stream->has_events = true;
	if (span_is(event->name, "error"))
		failure_read(&reply->failure, 0, data.len ? data : event->name);
	else if (scan_type(data) != '{')
		reply->complete = reply->model->wire->ends_with_done && span_is(data, "[DONE]");
	else if (!stream_decode(stream, data) && !is_last)
		failure_set(&reply->failure, FAILURE_TRANSIENT,
			    "the stream holds a broken event: %.*s", (int)data.len, data.data);
}

static void read_events(struct stream *stream, struct sse *sse)
{
	struct sse_event event;

	while (stream_is_open(stream) && sse_next(sse, &event))
		read_event(stream, &event, sse->ended);
	if (sse->overflowed)
		failure_set(&stream->reply->failure, FAILURE_FINAL,
			    "an event of the stream passed %d MiB", RECORD_SIZE_MAX >> 20);
}

static void feed(struct stream *stream, struct span bytes)
{
	sse_feed(&stream->sse, bytes);
	read_events(stream, &stream->sse);
}

/* An error can come outside the events, even before a "[DONE]": as bare JSON or, from llama.cpp,
 * in a field of its own. */
static void read_stray_error(struct failure *failure, struct span stray)
{
	json_t *parsed = json_parse(stray, NULL);
	const json_t *body = json_is_array(parsed) ? json_array_get(parsed, 0) : parsed;

	if (span_starts_with(stray, "error:"))
		failure_read(failure, 0, span_from(stray, strlen("error:")));
	else if (json_object_get(body, "error") || json_object_get(body, "detail"))
		failure_read(failure, 0, stray);
	json_decref(parsed);
}

static void end(struct stream *stream, bool was_cut)
{
	struct sse *sse = &stream->sse;

	sse_end(sse);
	read_events(stream, sse);
	struct span stray = span_trim(buf_span(&sse->stray));
	if (stray.len)
		read_stray_error(&stream->reply->failure, stray);
	if (stray.len && !stream->has_events && !was_cut)
		failure_set(
			&stream->reply->failure, FAILURE_FINAL,
			"the response is not an event stream; check the base URL and --api: %.*s",
			(int)stray.len, stray.data);
	sse_release(sse);
}

const struct framing sse_framing = { feed, end };
