/* The tools of a request, in a form that the provider takes: one that it refused would fail every
 * request. The loop checks calls against the original, so a schema may become looser here. */
#ifndef PI_LLM_TOOLS_H
#define PI_LLM_TOOLS_H

#include "models/model.h"

/* Returns a new array, each with a name, a description and parameters of type object. Sets
 * *renamed to a new object, {"tools": {SENT: REAL}, "properties": {SENT: REAL}}. */
json_t *tools_fit(struct span tools, const struct model *model, json_t **renamed);

#endif
