/* The loop, and the parts that one turn is made of. */
#ifndef PI_LOOP_LOOP_H
#define PI_LOOP_LOOP_H

#include "model/compaction.h"
#include "model/request.h"
#include "run/turn_end.h"
#include "tools/call.h"

struct loop {
	struct queues *queues;
	struct transcript *transcript;
	struct compaction *compaction;
	struct request *request;
	struct retry *retry;
	struct caller *caller;
	struct hooks *hooks;
	struct turn_end *turn_end;
	struct events *events;
	const struct halt *halt;
	/* Applies what was changed from outside, such as the model, before a request is made. */
	void (*take_changes)(struct loop *loop);

	long turn; /* counted from 1 in each run */
};

/* Runs from agent_start up to, but without, agent_end, which has to say whether a retry follows.
 * The prompt, which may be empty, is consumed. Returns the last reply, a new reference. */
json_t *loop_run(struct loop *loop, struct delivery *prompt);
void loop_start_turn(struct loop *loop);
void loop_end_turn(struct loop *loop, json_t *reply, json_t *results);

#endif
