/* The hooks that decide. Those of one kind are asked in order, and each fails closed. */
#ifndef PI_LOOP_HOOKS_H
#define PI_LOOP_HOOKS_H

#include "events/output.h"
#include "run/chain.h"
#include "run/terminal.h"

struct hooks {
	struct halt *halt;
	struct terminal *terminal;
	struct output *output;
	struct chain before_tool, after_tool, stop_after_turn;
};

void hooks_open(struct hooks *hooks, const struct settings *settings);
/* If not, appends to *reason what to tell the model. */
bool hooks_allow_call(struct hooks *hooks, json_t *call, json_t *arguments, json_t *reply,
		      struct buf *reason);
/* Changes *result in place. False, with the reason appended to *error, if a hook failed. */
bool hooks_revise_result(struct hooks *hooks, json_t *call, json_t *arguments, json_t *result,
			 struct buf *error);
bool hooks_say_stop(struct hooks *hooks, json_t *reply, json_t *results, long turn);
void hooks_dismiss(struct hooks *hooks);

#endif
