/* The models that a front end offers its user. Each function returns a new
 * reference, or NULL after appending the reason to *error (optional). */
#ifndef PI_FRONT_CATALOG_H
#define PI_FRONT_CATALOG_H

#include "front/front.h"

/* The "api" of a model that --llm-cmd runs. */
#define CATALOG_STAGE_API "llm-cmd"

/* A model as the next run would use it; with a NULL name, the one in force. It is pi's Model
 * object, with "thinkingLevel", "thinkingLevels" and "model", the name that selects it. */
json_t *catalog_describe_model(struct front *front, const char *name, struct buf *error);
/* The same, with a "warning" if the model's server is on this machine and is not running. */
json_t *catalog_probe_model(struct front *front, const char *name, struct buf *error);
/* The models that have a key, each with its "model". Under --llm-cmd there are none. */
json_t *catalog_list_models(struct front *front, struct buf *error);
/* The thinking level that follows a model's current one, borrowed; NULL if it has no other. */
const char *catalog_next_level(const json_t *model);

#endif
