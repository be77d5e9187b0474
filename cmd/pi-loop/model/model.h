/* Which model the llm stage is asked for, what is known of that model, and what goes in each
 * request beside the messages. */
#ifndef PI_LOOP_MODEL_H
#define PI_LOOP_MODEL_H

#include "model/context.h"

struct model {
	const struct settings *settings;
	const struct session *session;
	struct stage stage;
	json_t *identity;   /* {api, provider, model}, for messages that lack them */
	json_t *preamble;   /* a request without its messages */
	struct buf opening; /* the same as text, left open; empty until the next request */

	size_t fallbacks_taken; /* in this run; the last of them is the model in use */

	/* What the stage has told us, in a description or on a reply's last line. */
	enum setting_id setting_at_fault; /* the one to blame if it refused to describe the model */
	bool can_describe;
	struct buf unpriced; /* the name of a model or fallback for which it knew no price */
	int64_t window;      /* 0 while unknown */
	json_t *rates;       /* dollars for a million tokens of each kind; NULL while unknown */

	/* What a resident stage has kept of the last request. */
	struct kept kept;
	pid_t keeper; /* its process, or 0 if it keeps nothing */
	unsigned kept_revision;
};

void model_start(struct model *model, struct stage_host *host);
/* Steals tools, an array of definitions. Returns false, with the reason appended to *error, if the
 * stage says that it has no such model or no key. */
bool model_configure_new(struct model *model, struct span system_prompt, json_t *tools,
			 struct buf *error);
/* As the stage is asked for it; empty if the stage chooses. */
const char *model_name(const struct model *model);
/* The size of the next request, estimated. */
int64_t model_context_tokens(const struct model *model);
bool model_has_fallback(const struct model *model);
/* Takes the next --fallback-model that can be used. False if there is none. */
bool model_fall_back(struct model *model);
/* Appends a request up to its messages, and empties model->kept if the stage has lost those. */
void model_open_request(struct model *model, struct buf *request);
/* Takes what the last line of a reply says of the model, and of `process`, which printed it. */
void model_take_facts(struct model *model, const json_t *last_line, pid_t process);
/* A new {model, thinkingLevel, systemPrompt}. */
json_t *model_state(const struct model *model);
void model_release(struct model *model);

#endif
