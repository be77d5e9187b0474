/* What surrounds the loop in a run: calls that were approved before it, the second tries for a
 * typed answer after it, and the verdict. */
#ifndef PI_LOOP_CONVERSATION_H
#define PI_LOOP_CONVERSATION_H

#include "run/lifecycle.h"

/* Returns the run's status. The prompt, which may be empty, is consumed. */
int conversation_run(struct agent *agent, struct delivery *prompt, bool ends_at_answer,
		     struct outcome *outcome);
/* Puts the calls that wait for approval in the outcome. */
void conversation_report_waiting(const struct agent *agent, struct outcome *outcome);

#endif
