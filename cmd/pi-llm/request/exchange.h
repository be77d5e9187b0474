/* One attempt at a request: its hooks, the transfer, and the events of the reply. */
#ifndef PI_LLM_EXCHANGE_H
#define PI_LLM_EXCHANGE_H

#include "auth/credentials.h"
#include "proc/sink.h"
#include "request/payload.h"
#include "stream/outcome.h"

struct exchange {
	const struct llm_options *options;
	struct hooks *hooks;
	const struct payload *payload;
	const struct sink *output; /* reading pauses while it is full */
	bool dry_run;              /* print the request instead of sending it */
};

/* Fills in the reply, or its failure, with secrets masked. The caller finishes it. */
void exchange_run(const struct exchange *exchange, struct reply *reply);
/* Frees what is kept of the last response. */
void exchange_release(void);

/* Starts a transfer with the user's timeouts; the rest of *request is the caller's. */
struct http_transfer *exchange_start(const struct llm_options *options,
				     struct http_request *request,
				     const struct credentials *credentials);
/* A new string that warns of a model whose server is on this machine and is not running; or NULL.
 */
json_t *exchange_probe(const struct model *model);
/* For a transfer that is done, and has no 2xx status. */
void exchange_explain(struct failure *failure, const struct http_transfer *transfer,
		      const struct credentials *credentials);

#endif
