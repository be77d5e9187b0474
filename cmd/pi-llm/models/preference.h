/* What pi's settings.json prefers. It counts only where a request and the flags say nothing. */
#ifndef PI_LLM_PREFERENCE_H
#define PI_LLM_PREFERENCE_H

#include "models/model.h"

void preferences_for_http(struct llm_options *options, bool has_idle_timeout);
/* Whether enabledModels has this PROVIDER/ID. */
bool preferences_enable(const char *name);
/* Appends the default model, as a user would type it, or nothing if the settings have none. Returns
 * false after appending the reason to *error if they mean one that can't be found: another in its
 * place could send to a provider what was meant to stay at home. */
bool preferred_model(struct buf *name, struct buf *error);
/* LEVEL_UNSET if the settings have none for it. */
enum level preferred_level(const struct model *model);

#endif
