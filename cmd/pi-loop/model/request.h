/* One request to the llm stage, and its streamed reply. */
#ifndef PI_LOOP_REQUEST_H
#define PI_LOOP_REQUEST_H

#include "model/context.h"
#include "model/model.h"
#include "model/reply.h"
#include "model/retry.h"

#define ABORTED_REPLY "The run was aborted."
#define OUT_OF_BUDGET_REPLY "The run was aborted: its budget ran out."

struct request {
	struct halt *halt;
	struct events *events;
	struct model *model;
	const struct context *context;
	struct budget *budget;
	struct spending *spending;
	const struct retry *retry;

	bool streaming;
	struct partial partial;
	size_t delta_size, other_size; /* bytes of the reply's records so far, by their kind */
	struct llm_error llm_error;    /* of the last reply */
};

/* Returns the reply, a new reference; *started says whether its message_start has gone out. Never
 * fails: trouble of any kind is a reply whose stopReason is "error" or "aborted". */
json_t *request_reply(struct request *request, bool *started);

#endif
