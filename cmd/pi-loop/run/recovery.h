/* The one retry layer: it runs the loop again after a transient error or an overflow. */
#ifndef PI_LOOP_RECOVERY_H
#define PI_LOOP_RECOVERY_H

#include "agent.h"

/* Runs the loop until it ends for good, and returns its last reply, a new reference. */
json_t *recovery_run(struct agent *agent, struct delivery *prompt);

#endif
