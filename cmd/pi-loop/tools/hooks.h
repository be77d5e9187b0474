/* The hooks that decide. Each does nothing if it was not given, and fails closed. */
#ifndef PI_LOOP_HOOKS_H
#define PI_LOOP_HOOKS_H

#include "agent.h"

/* If not, appends to *reason what to tell the model. */
bool hook_allows_call(struct agent *agent, json_t *call, json_t *arguments, json_t *reply,
		      struct buf *reason);
/* Changes *result in place. False, with the reason appended to *error, if the hook failed. */
bool hook_revise_result(struct agent *agent, json_t *call, json_t *arguments, json_t *result,
			struct buf *error);
bool hook_says_stop(struct agent *agent, json_t *reply, json_t *results);

#endif
