#ifndef PI_LOOP_LOOP_H
#define PI_LOOP_LOOP_H

#include "agent.h"

/* Runs from agent_start up to, but without, agent_end, which has to say whether a retry follows.
 * The prompt, which may be empty, is consumed. Returns the last reply, a new reference. */
json_t *loop_run(struct agent *agent, struct delivery *prompt);
/* What frames each of its turns. */
void loop_start_turn(struct agent *agent);
void loop_end_turn(struct agent *agent, json_t *reply, json_t *results);

#endif
