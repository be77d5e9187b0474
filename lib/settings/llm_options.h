/* The options of pi-llm that the programs which start it accept and pass on. */
#ifndef PI_LLM_OPTIONS_H
#define PI_LLM_OPTIONS_H

#include "base/options.h"

#define THINKING_LEVELS "off|minimal|low|medium|high|xhigh|max"

/* These two travel in each request, since they can change during a run. */
struct model_options {
	const char *model, *thinking;
};

struct llm_options {
	const char *api, *base_url, *transport;
	const char *api_key_cmd, *on_payload, *on_response;
	struct list headers;
	long max_tokens;    /* 0: the model's */
	double temperature; /* negative: the provider's */
	double connect_timeout_s, idle_timeout_s;
};

#define LLM_OPTIONS_DEFAULTS                                                                       \
	{                                                                                          \
		.temperature = -1, .connect_timeout_s = 30, .idle_timeout_s = 300                  \
	}

extern const struct option model_option_table[];
extern const struct option llm_option_table[];

#endif
