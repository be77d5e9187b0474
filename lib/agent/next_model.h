/* The model and thinking level that a front end shows before a run has started. */
#ifndef PI_AGENT_NEXT_MODEL_H
#define PI_AGENT_NEXT_MODEL_H

#include "settings/settings.h"

/* Where `settings` lack them, puts in those that pi-loop would take from $PI_MODEL or the session
 * at `path`. One that stays unset is pi-llm's to choose. */
void next_model_fill(struct settings *settings, const char *path);

#endif
