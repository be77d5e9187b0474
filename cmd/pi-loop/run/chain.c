#include "run/chain.h"

#include <stdlib.h>

#include "base/alloc.h"

struct stage *chain_add(struct chain *chain)
{
	chain->stages = xgrow(chain->stages, chain->count, sizeof(*chain->stages));
	return &chain->stages[chain->count++];
}

void chain_add_setting(struct chain *chain, struct stage_host *host, const char *name,
		       const struct settings *settings, enum setting_id setting)
{
	for (size_t i = 0; i < settings_count(settings, setting); i++)
		stage_init(chain_add(chain), host, name, settings_text_at(settings, setting, i));
}

void chain_dismiss(struct chain *chain)
{
	for (size_t i = 0; i < chain->count; i++)
		stage_dismiss(&chain->stages[i]);
	free(chain->stages);
	*chain = (struct chain){ 0 };
}
