/* What the model sees of the transcript: each transform-context filter, then convert-to-llm. */
#ifndef PI_LOOP_CONTEXT_H
#define PI_LOOP_CONTEXT_H

#include "run/chain.h"
#include "session/session.h"

struct context {
	const struct session *session;
	struct chain filters; /* each reads the whole transcript, for each request */
	bool converts;        /* the last filter is convert-to-llm */
};

/* The messages of the last request, which a resident llm stage has kept. Starts as { 0 }. */
struct kept {
	size_t count;
	size_t transcript_length; /* the start of the transcript that need not be read again */
	struct buf filtered;      /* what the filters printed, if there are any */
};

/* Each that returns false has appended the reason to *error. */
bool context_open(struct context *context, struct stage_host *host, const struct settings *settings,
		  struct buf *error);
/* Appends "messages" to a request: positions [from, to) of the transcript. */
bool context_add_messages(const struct context *context, size_t from, size_t to,
			  struct buf *request, struct buf *error);
/* Appends "keep" and the "messages" that are new since *kept, and then updates *kept. */
bool context_add_news(const struct context *context, struct kept *kept, struct buf *request,
		      struct buf *error);
void kept_release(struct kept *kept);

#endif
