/* From the bytes of a response to a reply: framing, repair, and whether it came whole. */
#ifndef PI_LLM_STREAM_H
#define PI_LLM_STREAM_H

#include "net/sse.h"
#include "stream/reply.h"
#include "stream/shape.h"

/* Starts as { .reply = reply }. */
struct stream {
	struct reply *reply;
	struct sse sse;
	struct buf repaired;
	struct shape shape; /* of the last event, if all it did was append to this block */
	struct block *shape_block;
	bool has_events;
};

/* Whether more bytes could change the reply. */
static inline bool stream_is_open(const struct stream *stream)
{
	return !stream->reply->complete && !stream->reply->failure.kind;
}

/* Whether the reply is whole if no more come. */
bool stream_may_end(const struct stream *stream);
void stream_feed(struct stream *stream, struct span bytes);
/* No more will come; `why` is what the network said, or NULL. Fails a reply that is not whole,
 * and releases the stream. */
void stream_end(struct stream *stream, const char *why);

#endif
