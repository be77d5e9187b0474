/* The assistant message so far, kept from its stream events for an abort, a failure or pi-ctl. */
#ifndef PI_LOOP_PARTIAL_H
#define PI_LOOP_PARTIAL_H

#include "json/json.h"

/* Starts as { 0 }. */
struct partial {
	json_t *start; /* the message of the start event, if it had one */
	struct partial_block {
		const char *type; /* NULL while there is nothing to keep */
		struct buf json;  /* a string's escaped bytes, or a whole tool call */
	} * blocks;
	size_t count;
};

/* Each takes parts of a valid event, as scan.h returns them. `type` is "text" or "thinking". */
void partial_add_delta(struct partial *partial, struct span index, const char *type,
		       struct span delta);
void partial_add_call(struct partial *partial, struct span index, struct span call);
/* A new message whose stopReason is "pending". */
json_t *partial_message(const struct partial *partial);
void partial_release(struct partial *partial);

#endif
