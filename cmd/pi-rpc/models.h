#ifndef PI_RPC_MODELS_H
#define PI_RPC_MODELS_H

#include "rpc.h"

/* The model that the next request will use, as a new Model object that also has "thinkingLevel"
 * and "model", the string that selects it. NULL if none can be used. */
json_t *models_current(struct rpc *rpc);
/* Chooses the first model of a provider that is available. */
void models_prefer_provider(struct rpc *rpc, const char *provider, struct buf *error);

#endif
