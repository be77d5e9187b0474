/* The agent's side of the llm stage. */
#ifndef PI_LOOP_MODEL_H
#define PI_LOOP_MODEL_H

#include "model/partial.h"
#include "proc/stage.h"

struct agent;

enum error_kind { ERROR_FINAL, ERROR_TRANSIENT, ERROR_OVERFLOW };

/* What a stage's error record asks of the agent. */
struct llm_error {
	enum error_kind kind;
	int64_t retry_after_ms; /* negative if it does not say */
};

struct model {
	struct stage stage;
	json_t *identity;   /* {api, provider, model}, for messages that lack them */
	json_t *preamble;   /* a request without its messages */
	struct buf opening; /* the same as text, left open */
	int64_t window;     /* 0 while unknown */

	/* What a resident stage holds of the transcript, if it can keep it. */
	struct {
		pid_t pid;
		unsigned revision;
		size_t position, count;
	} sent;

	bool streaming;
	struct partial partial;
	struct llm_error llm_error; /* of the last reply */
	int retries;                /* since the last good reply */
	bool overflowed;            /* likewise */
};

void model_start(struct agent *agent);
/* Builds the request's settings. Returns -1, with the reason appended to *error, if pi-llm has
 * no such model or no key. */
int model_configure(struct agent *agent, struct buf *error);
/* Streams one reply into the transcript and returns it, a new reference. Never fails: trouble of
 * any kind is a reply whose stopReason is "error" or "aborted". */
json_t *model_ask(struct agent *agent);
/* A new {model, thinkingLevel, systemPrompt}. */
json_t *model_state(const struct model *model);
struct llm_error llm_error_of(const json_t *record);
void model_release(struct model *model);

#endif
