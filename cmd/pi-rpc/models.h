#ifndef PI_RPC_MODELS_H
#define PI_RPC_MODELS_H

#include "rpc.h"

/* The model that the next request will use, as a new Model object that also has "thinkingLevel"
 * and "model", the string that selects it. NULL with the reason appended to *error. */
json_t *models_current(struct rpc *rpc, struct buf *error);
/* The same, given what `pi-ctl state` said. */
json_t *models_of_state(struct rpc *rpc, const json_t *state, struct buf *error);
/* Chooses the first model of a provider that is available. */
void models_prefer_provider(struct rpc *rpc, const char *provider, struct buf *error);

#endif
