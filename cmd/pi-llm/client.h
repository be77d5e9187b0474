/* What pi-llm keeps from one request to the next, and how it answers each. */
#ifndef PI_LLM_CLIENT_H
#define PI_LLM_CLIENT_H

#include "proc/sink.h"
#include "request/hooks.h"
#include "request/payload.h"
#include "stream/failure.h"

struct client {
	struct llm_options options;
	const char *default_model, *default_level; /* for requests that name none */
	bool dry_run;
	bool complains; /* errors go to stderr too */
	struct sink output;
	struct hooks hooks;

	struct buf typed; /* what the model was chosen by */
	struct model *model;
	enum level typed_level;
	struct payload payload;
	bool lost_calls; /* of the last reply */
};

/* Answers one request, a valid JSON object. Returns the exit status that it deserves. */
int client_answer(struct client *client, struct span request);
/* Answers with an error, having sent nothing. */
int client_refuse(struct client *client, enum failure_kind kind, const char *why);
void client_release(struct client *client);

#endif
