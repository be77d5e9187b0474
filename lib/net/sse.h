/* Server-sent events, from bytes that arrive in pieces of any size. */
#ifndef PI_SSE_H
#define PI_SSE_H

#include "base/buf.h"

/* Borrowed until the parser is next asked. */
struct sse_event {
	struct span name; /* empty if the event has none */
	struct span data; /* never empty */
};

/* Starts as { 0 }. */
struct sse {
	struct buf id; /* the last that a whole event gave */
	int retry_ms;  /* how long it asked us to wait before reconnecting, or 0 */
	/* The first lines that are neither fields nor comments. Servers send errors that way. */
	struct buf stray;
	bool overflowed; /* an event passed RECORD_SIZE_MAX, and the stream is no longer read */

	struct span input;
	struct buf line;       /* the start of a line whose end has not come yet */
	struct buf name, data; /* of the event being read; each line of data ends in LF */
	struct buf next_id;    /* counts once its event is whole */
	bool has_next_id, started, after_cr, delivered, ended;
};

/* Borrows bytes until sse_next() returns false, which it must have before the next call. */
void sse_feed(struct sse *sse, struct span bytes);
/* No more will come, so the last event needs no blank line. Call sse_next() again. */
void sse_end(struct sse *sse);
bool sse_next(struct sse *sse, struct sse_event *event);
void sse_release(struct sse *sse);

#endif
