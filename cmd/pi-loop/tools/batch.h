#ifndef PI_LOOP_BATCH_H
#define PI_LOOP_BATCH_H

#include "session/open_calls.h"
#include "tools/call.h"

/* Call before the reply is stored: marks it as one whose calls wait for the hooks, if they do. */
void batch_hold(struct caller *caller, const json_t *reply);
/* Runs the calls of one reply and appends their result messages to `results`. Returns whether the
 * model should see them: there were calls, and not all of them asked to terminate. */
bool batch_run(struct caller *caller, json_t *reply, json_t *results);
/* The same for calls that an earlier run deferred, and that are all decided. */
bool batch_take_up(struct caller *caller, const struct open_calls *open, json_t *results);

#endif
