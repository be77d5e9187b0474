/* Assistant messages out of what an llm stage gave, however little that was. */
#ifndef PI_LOOP_REPLY_H
#define PI_LOOP_REPLY_H

#include "json/json.h"

/* The message so far, kept for an abort, a failure or pi-ctl. Starts as { 0 }. */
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
void partial_forget_blocks(struct partial *partial);
void partial_release(struct partial *partial);

/* From a done or error record, which it may change. NULL, with the reason appended to *error, if
 * the record is of no use. */
json_t *reply_from_record(json_t *record, const struct partial *partial, struct buf *error);
/* The line that counts when a stage ended two replies to one request: the later line, or an error
 * if the earlier reply was good. It has the usage of both. Steals both lines. */
json_t *reply_merge_lines_new(json_t *earlier, json_t *later);
/* From what was streamed before the stage failed or was aborted. */
json_t *reply_cut_short(const struct partial *partial, const char *stop_reason, const char *why);
/* Makes an error of a reply that claims to be whole, but has only thinking or nothing. */
bool reply_fail_if_empty(json_t *reply);

#endif
