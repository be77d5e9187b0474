/* The settings that pi-llm acts on, as it reads them once from its flags. */
#ifndef PI_LLM_OPTIONS_H
#define PI_LLM_OPTIONS_H

#include "settings/table.h"

struct model_options {
	const char *model, *thinking;
};

struct llm_options {
	const char *api, *base_url;
	const char *api_key_cmd, *on_payload, *on_response;
	struct list headers;
	long max_tokens;    /* 0: the model's */
	double temperature; /* negative: the provider's */
	double connect_timeout_s, idle_timeout_s;
};

#endif
