/* From the bytes of a response to a reply, and whether it came whole. */
#ifndef PI_LLM_STREAM_H
#define PI_LLM_STREAM_H

#include "net/sse.h"
#include "stream/reply.h"

/* Starts with only its reply. */
struct stream {
	struct reply *reply;
	struct sse sse;     /* for server-sent events */
	struct buf pending; /* for AWS's frames */
	bool has_events;
};

/* How a wire format cuts a response into events. Each goes to stream_decode(), while
 * stream_is_open(). */
struct framing {
	void (*feed)(struct stream *stream, struct span bytes);
	/* Reads what is left and releases what the parser holds. was_cut: the network failed. */
	void (*end)(struct stream *stream, bool was_cut);
};

/* Whether more bytes could change the reply. */
static inline bool stream_is_open(const struct stream *stream)
{
	return !stream->reply->complete && !stream->reply->failure.kind;
}

void stream_feed(struct stream *stream, struct span bytes);
/* Repairs an event and gives it to the decoder. Returns false if it is not JSON. */
bool stream_decode(struct stream *stream, struct span event);
/* Whether the reply is whole if no more bytes come. */
bool stream_may_end(const struct stream *stream);
/* No more will come; `why` is what the network said, or NULL. Fails a reply that is not whole,
 * and releases the stream. */
void stream_end(struct stream *stream, const char *why);

#endif
