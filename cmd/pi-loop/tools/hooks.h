/* The hooks that decide. Those of one kind are asked in order, and each fails closed. */
#ifndef PI_LOOP_HOOKS_H
#define PI_LOOP_HOOKS_H

#include "events/output.h"
#include "guard/answer.h"
#include "guard/gate.h"
#include "guard/sandbox.h"
#include "run/chain.h"
#include "run/terminal.h"

enum ruling { RULING_ALLOW, RULING_DEFER, RULING_BLOCK }; /* the strictest last */

/* One call before the before-tool hooks: what they are told, and what they decide. */
struct hearing {
	const json_t *parameters; /* the tool's schema */
	bool approved;            /* by a person, after a defer */
	json_t *arguments;        /* validated; owned, as a hook may replace them */

	enum ruling ruling;
	struct buf reason; /* unless the call is allowed */
	bool terminate;    /* with a block */
	bool is_rewritten; /* a hook has changed the arguments */
};

struct hooks {
	struct halt *halt;
	const struct sandbox *sandbox;
	struct terminal *terminal;
	struct output *output;
	struct answer *answer;
	struct chain before_tool, after_tool, stop_after_turn;

	/* Of the latest turn. */
	bool deferred;    /* its calls wait for approval */
	bool has_results; /* that the model has yet to see */
};

void hooks_open(struct hooks *hooks, const struct settings *settings, const struct gates *gates);
/* Asks the before-tool hooks about a call, which is a toolCall block of `reply`. */
void hooks_rule_on_call(struct hooks *hooks, json_t *call, json_t *reply, struct hearing *hearing);
/* Changes *result in place. False, with the reason appended to *error, if a hook failed. */
bool hooks_revise_result(struct hooks *hooks, json_t *call, json_t *arguments, json_t *result,
			 struct buf *error);
void hooks_dismiss(struct hooks *hooks);

#endif
