/* What the model sees of the transcript: each transform-context, then convert-to-llm. */
#ifndef PI_LOOP_CONTEXT_H
#define PI_LOOP_CONTEXT_H

#include "model/filter.h"
#include "run/chain.h"
#include "session/session.h"

struct context {
	const struct session *session;
	struct chain filters;          /* each needs the whole transcript, each time */
	bool converts;                 /* the last of them does, in our place */
	struct filter_output *outputs; /* one for each */
};

/* What a resident llm stage holds: the messages before `position`, in the transcript or in the last
 * filter's output, which came to `count` once converted. */
struct held {
	size_t position, count;
};

/* Returns -1 after appending the reason to *error. */
int context_open(struct context *context, struct stage_host *host, const struct settings *settings,
		 struct buf *error);
/* Appends positions [from, to) as a JSON array, and returns how many messages it has. Returns -1
 * after appending the reason to *error. */
long context_add_messages(const struct context *context, size_t from, size_t to, struct buf *out,
			  struct buf *error);
/* Appends a request's "keep" and "messages", for a stage that holds this much of the request
 * before, and makes *held what it will hold then. Returns -1 after appending the reason to *error.
 */
int context_add_news(const struct context *context, struct held *held, struct buf *out,
		     struct buf *error);
/* Whether a request is small enough to be a record; if not, appends what the user can do. */
bool context_fits(const struct buf *text, struct buf *error);
void context_dismiss(struct context *context);

#endif
