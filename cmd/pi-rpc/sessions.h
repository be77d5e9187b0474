#ifndef PI_RPC_SESSIONS_H
#define PI_RPC_SESSIONS_H

#include "rpc.h"

/* Aborts whatever runs, and removes the session if it is not to be kept. */
void sessions_leave(struct rpc *rpc);

#endif
