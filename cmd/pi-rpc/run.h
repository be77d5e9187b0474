/* The run or compaction that a serving pi-loop does while other commands are answered. */
#ifndef PI_RPC_RUN_H
#define PI_RPC_RUN_H

#include "rpc.h"

/* Runs inside any wait, so it only passes events on and takes notes. False if there were none. */
bool run_pump(struct rpc *rpc);
/* Runs between commands. False unless the run had ended. */
bool run_finish(struct rpc *rpc);
/* Returns once the run has been finished. */
void run_abort(struct rpc *rpc);
/* Aborts whatever runs, ends the server, and removes the session if it is not to be kept. */
void run_leave_session(struct rpc *rpc);

#endif
