#ifndef PI_RPC_SESSIONS_H
#define PI_RPC_SESSIONS_H

#include "rpc.h"
#include "session/path.h"

/* Takes the first session; sets rpc->session, or appends the reason to *error. */
void sessions_open(struct rpc *rpc, const struct session_options *options, struct buf *error);
/* Aborts whatever runs, and removes the session if it is not to be kept. */
void sessions_leave(struct rpc *rpc);

#endif
