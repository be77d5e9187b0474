#ifndef PI_RPC_SETTINGS_H
#define PI_RPC_SETTINGS_H

#include "rpc.h"

/* Keeps a choice for later runs and sessions, and has a running agent apply it. */
bool settings_choose(struct rpc *rpc, enum setting_id id, const char *value, struct buf *error);
bool settings_name_session(struct rpc *rpc, const char *name, struct buf *error);

#endif
