/* How a process takes a session for a run, and how it gives it back. Those that return int give 0,
 * or the exit status after appending the reason to *error. */
#ifndef PI_LOOP_LIFECYCLE_H
#define PI_LOOP_LIFECYCLE_H

#include "agent.h"

/* How a run ended. Starts as { 0 }. */
struct outcome {
	int status;
	bool began;      /* else it was refused, or there was nothing to do, and it has no events */
	bool is_awaited; /* senders wait for its status, so even a refusal is stored */
	bool is_blocked; /* calls wait for a decision, so no message could be taken */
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
/* For a run that began with the options of a paused run, and turns out to have a new prompt. */
int lifecycle_leave_pause(struct agent *agent, struct buf *error);
bool lifecycle_remember_guards(struct agent *agent, struct buf *error);
/* Stores the session's header and prints it. A run refused before this has printed nothing. */
bool lifecycle_begin(struct agent *agent, bool may_call_tools, struct buf *error);
/* Completes the outcome's message. `advice` says how to go on after --max-turns or --max-time; NULL
 * stands for running pi-loop again. */
void lifecycle_explain(const struct agent *agent, struct outcome *outcome, const char *advice);
/* Prints that message, unless the screen shows it already. */
void lifecycle_tell(const struct agent *agent, const struct outcome *outcome);
/* Takes the closing snapshot, and prints agent_settled. */
void lifecycle_announce(struct agent *agent, struct outcome *outcome);
/* Makes the outcome final, stores it, and lets go of the session. After the process's last run, the
 * session is closed before anyone hears that the run is over. */
void lifecycle_end(struct agent *agent, struct outcome *outcome, bool is_last);
void lifecycle_close(struct agent *agent);

#endif
