/* Programs that go on while other commands are answered: a run, a compaction, bash commands. */
#ifndef PI_RPC_ACTIVITY_H
#define PI_RPC_ACTIVITY_H

#include "rpc.h"

struct activity;

struct activity_kind {
	/* Runs inside any wait, so it only passes things on and takes notes. */
	void (*take)(struct rpc *rpc, struct activity *activity, struct span record);
	/* Runs between commands once the program has ended. `call` is answered after it. */
	void (*finish)(struct rpc *rpc, struct activity *activity);
};

struct activity {
	const struct activity_kind *kind;
	struct job *job;
	struct rpc_call call; /* without a command if nobody awaits a response */
	json_t *notes;        /* an object, for the kind's own use */
	bool aborted, ended;
	struct activity *next;
};

/* From now on, records are taken during every reactor_wait(). */
void activities_open(struct rpc *rpc);
/* Steals input, which is optional, and takes over the response. NULL if call->error was set. */
struct activity *activity_start(struct rpc *rpc, const struct activity_kind *kind,
				struct rpc_call *call, const struct list *argv, json_t *input);
struct activity *activity_find(const struct rpc *rpc, const struct activity_kind *kind);
/* Appends why the program gave no answer. */
void activity_explain(const struct activity *activity, struct buf *error);
/* Finishes those that have ended. False if there were none. */
bool activities_finish(struct rpc *rpc);
/* Aborts and finishes those of one kind or, with NULL, all. */
void activities_abort(struct rpc *rpc, const struct activity_kind *kind);

#endif
