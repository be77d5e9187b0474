/* How a run ended. */
#ifndef PI_LOOP_OUTCOME_H
#define PI_LOOP_OUTCOME_H

#include "json/json.h"

/* Starts as { 0 }. */
struct outcome {
	int status;
	bool began; /* else it was refused, or there was nothing to do, and it has no events */
	bool is_finished;   /* --finish has no more to do */
	bool was_stopped;   /* by a --stop-after-turn hook */
	json_t *answer;     /* as -p prints it, unless that is the text of the run's last reply */
	json_t *pending;    /* the calls that wait for approval */
	struct buf message; /* for standard error */
	bool was_rendered;  /* the events say the same as the message */
};

/* A new {status, reason, answer?, pending?}. */
json_t *outcome_describe(const struct outcome *outcome, bool aborted);
void outcome_release(struct outcome *outcome);

#endif
