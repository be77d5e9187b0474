/* Which model the llm stage is asked for, and what goes in each request beside the messages. */
#ifndef PI_LOOP_MODEL_H
#define PI_LOOP_MODEL_H

#include "proc/stage.h"
#include "session/session.h"
#include "settings/settings.h"

struct model {
	const struct settings *settings;
	const struct session *session;
	struct stage stage;
	json_t *identity;   /* {api, provider, model}, for messages that lack them */
	json_t *preamble;   /* a request without its messages */
	struct buf opening; /* the same as text, left open; empty until the next request */
	bool is_unpriced;   /* pi-llm knows no price for it */
	int64_t window;     /* 0 while unknown */
};

void model_start(struct model *model, struct stage_host *host);
/* Steals tools, an array of definitions. Returns -1, with the reason appended to *error, if pi-llm
 * has no such model or no key. */
int model_configure_new(struct model *model, struct span system_prompt, json_t *tools,
			struct buf *error);
/* A new {model, thinkingLevel, systemPrompt}. */
json_t *model_state(const struct model *model);
void model_release(struct model *model);

#endif
