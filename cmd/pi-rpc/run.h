/* The run or compaction that a serving pi-loop does while other commands are answered. */
#ifndef PI_RPC_RUN_H
#define PI_RPC_RUN_H

#include "rpc.h"

/* Runs inside any wait, so it only passes events on and takes notes. False if there were none. */
bool run_pump(struct rpc *rpc);
/* Runs between commands. False unless the run had ended. */
bool run_finish(struct rpc *rpc);
/* Each returns once the run has been finished; the second also ends the server. */
void run_abort(struct rpc *rpc);
void run_close(struct rpc *rpc);

#endif
