/* What the model sees of the transcript: transform-context, then convert-to-llm. */
#ifndef PI_LOOP_CONTEXT_H
#define PI_LOOP_CONTEXT_H

#include "agent.h"

/* A filter needs the whole transcript each time. */
bool context_is_filtered(const struct agent *agent);
/* Appends positions [from, to) as a JSON array, and returns how many messages it has. Returns -1
 * after appending the reason to *error. */
long context_add_messages(struct agent *agent, size_t from, size_t to, struct buf *out,
			  struct buf *error);

#endif
