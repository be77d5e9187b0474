/* Shell commands from the client, run by pi-tool and then added to the transcript. */
#ifndef PI_RPC_BASH_H
#define PI_RPC_BASH_H

#include "rpc.h"

/* As run_pump(), run_finish() and run_abort(), for all of them. */
bool bash_pump(struct rpc *rpc);
bool bash_finish(struct rpc *rpc);
void bash_abort(struct rpc *rpc);

#endif
