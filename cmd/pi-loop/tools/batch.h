#ifndef PI_LOOP_BATCH_H
#define PI_LOOP_BATCH_H

#include "tools/call.h"

/* Call before the reply is stored. Corrects the names of its calls, and marks it as a reply whose
 * calls wait for the hooks, if they do. */
void batch_receive(struct caller *caller, json_t *reply);
/* Runs the calls of one reply and appends their result messages to `results`. If an earlier run
 * deferred them, `notes` are the calls of open_calls_read(); otherwise NULL. Returns whether the
 * model should see the results: there were calls, and not all of them asked to terminate. */
bool batch_run(struct caller *caller, json_t *reply, const json_t *notes, json_t *results);

#endif
