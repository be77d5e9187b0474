#ifndef PI_LOOP_BATCH_H
#define PI_LOOP_BATCH_H

#include "agent.h"

/* Runs the calls of one reply and appends their result messages to `results`. Returns whether the
 * model should see them: there were calls, and not all of them asked to terminate. */
bool batch_run(struct agent *agent, json_t *reply, json_t *results);

#endif
