/* The stages that a repeatable setting names, in their order. */
#ifndef PI_LOOP_CHAIN_H
#define PI_LOOP_CHAIN_H

#include "proc/stage.h"
#include "settings/settings.h"

/* Starts as { 0 }. */
struct chain {
	struct stage *stages;
	size_t count;
};

/* Returns a stage at the end, for the caller to initialise. Add them all before any starts. */
struct stage *chain_add(struct chain *chain);
/* Adds a stage called `name` for each value of the setting. */
void chain_add_setting(struct chain *chain, struct stage_host *host, const char *name,
		       const struct settings *settings, enum setting_id setting);
void chain_dismiss(struct chain *chain);

#endif
