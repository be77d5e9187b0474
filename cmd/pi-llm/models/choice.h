/* From what a user typed for a model to the model that is meant. */
#ifndef PI_LLM_CHOICE_H
#define PI_LLM_CHOICE_H

#include "models/model.h"

/* `typed` is [PROVIDER/]ID[:LEVEL], a provider alone, or NULL for the default. *level gets its
 * level, or LEVEL_UNSET. Returns a new model, or NULL with the reason appended to *error. */
struct model *choose_model(const char *typed, const struct llm_options *options, enum level *level,
			   struct buf *error);
/* Who is behind --base-url, as far as can be told, when it is asked for this model. */
const char *provider_at_base_url(const struct llm_options *options, const char *id);
/* As near_suggest(), among the known models of one provider or, with NULL, of all. */
bool choice_suggest(struct buf *out, const char *typed, const char *only_provider);

#endif
