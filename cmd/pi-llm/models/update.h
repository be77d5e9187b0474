/* --update-models */
#ifndef PI_LLM_UPDATE_H
#define PI_LLM_UPDATE_H

#include "models/model.h"

/* Stores the catalog in a file or at a URL or, with NULL, pi's own. Exits with a message, and
 * leaves the stored catalog as it was, if any part of it can't be had. */
void update_models(const char *source, const struct llm_options *options);

#endif
