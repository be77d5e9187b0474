/* How a process takes a session for a run, and how it gives it back. Those that may fail return 0,
 * or the exit status after appending the reason to *error. */
#ifndef PI_LOOP_LIFECYCLE_H
#define PI_LOOP_LIFECYCLE_H

#include "agent.h"

/* How a run ended. Starts as { 0 }. */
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

void outcome_release(struct outcome *outcome);

/* Once for the process: finds the session. Call lifecycle_close() even if it fails. */
int lifecycle_open(struct agent *agent, struct buf *error);
/* Locks and reads the session, and has the stages ready. Call lifecycle_end() even if it fails. */
int lifecycle_take(struct agent *agent, struct buf *error);
int lifecycle_remember_profile(struct agent *agent, struct buf *error);
/* Stores the session's header and prints it. A run refused before this has printed nothing. */
int lifecycle_begin(struct agent *agent, bool may_call_tools, struct buf *error);
/* Makes the outcome final, announces it and lets go of the session. Only a server's stages stay. */
void lifecycle_end(struct agent *agent, struct outcome *outcome);
void lifecycle_close(struct agent *agent);

#endif
