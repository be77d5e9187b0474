#ifndef PI_RPC_SETTINGS_H
#define PI_RPC_SETTINGS_H

#include "rpc.h"

/* Keeps a choice for later runs and sessions, and has a running agent apply it. */
bool settings_choose(struct rpc *rpc, const char *key, const char *value, struct buf *error);
/* Appends the choices that are options, such as --model X, borrowed from rpc->choices. */
void settings_add_options(const struct rpc *rpc, struct list *argv);
/* Stores in a session that was just opened the choices that no option can pass on. */
void settings_carry_over(struct rpc *rpc, struct buf *error);
bool settings_name_session(struct rpc *rpc, const char *name, struct buf *error);

#endif
