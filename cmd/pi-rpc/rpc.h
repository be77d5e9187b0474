/* What all commands share: the session, the run, and responses. */
#ifndef PI_RPC_RPC_H
#define PI_RPC_RPC_H

#include "front/front.h"
#include "front/service.h"

/* A command being handled. It fails if `error` has text. */
struct rpc_call {
	json_t *command;
	json_t *data;         /* of the response; optional */
	struct buf data_text; /* in place of that, data that is JSON already */
	struct buf error;
	bool deferred; /* a copy of it will be responded to */
};

/* From a command that starts it to its agent_settled, which may span several of pi-loop's runs. */
struct run {
	enum { RUN_NONE, RUN_PROMPT, RUN_COMPACTION } kind;
	enum { PHASE_WORKING, PHASE_BACKOFF, PHASE_ENDING } phase;
	struct rpc_call call; /* without a command if nobody awaits a response */
	json_t *settled, *compaction_end;
	bool has_begun, has_late_messages, aborted, ended;
};

struct rpc {
	struct front front;
	struct run run;
	struct bash *bashes;
	struct watch pump;
};

/* Returns the call to respond to later, in place of this one. */
struct rpc_call rpc_defer(struct rpc_call *call);
/* Sends the response, unless it is deferred, and releases the call. */
void rpc_respond(struct rpc_call *call);

#endif
