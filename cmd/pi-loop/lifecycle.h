/* How a run takes a session, and how it gives it back. Those that may fail return 0, or the exit
 * status after appending the reason to *error. */
#ifndef PI_LOOP_LIFECYCLE_H
#define PI_LOOP_LIFECYCLE_H

#include "agent.h"

/* Takes the session's lock and starts the stages. Call lifecycle_close() even if it fails. */
int lifecycle_open(struct agent *agent, struct buf *error);
/* Stores the session's header and prints it. A run refused before this has printed nothing. */
int lifecycle_begin(struct agent *agent, struct buf *error);
/* Ends every process of the run and lets go of the session. Returns the final exit status. */
int lifecycle_close(struct agent *agent, int status, bool began);

#endif
