/* How a process takes a session for a run, and how it gives it back. Those that may fail return 0,
 * or the exit status after appending the reason to *error. */
#ifndef PI_LOOP_LIFECYCLE_H
#define PI_LOOP_LIFECYCLE_H

#include "agent.h"
#include "run/outcome.h"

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
