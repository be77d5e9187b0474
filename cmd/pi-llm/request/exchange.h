/* One attempt at a request: its hooks, the transfer, and the events of the reply. */
#ifndef PI_LLM_EXCHANGE_H
#define PI_LLM_EXCHANGE_H

#include "auth/credentials.h"
#include "client.h"
#include "stream/reply.h"

/* Sends client->payload, or prints it in a dry run. Returns false if that failed. */
bool exchange(struct client *client);
/* Lets the last response end, if it does so soon, so that its connection serves the next. */
void exchange_settle(struct client *client);

/* Starts a transfer with the client's timeouts; the rest of *request is the caller's. */
struct http_transfer *exchange_start(const struct client *client, struct http_request *request,
				     const struct credentials *credentials);
/* For a transfer that is done, and has no 2xx status. */
void exchange_explain(struct failure *failure, const struct http_transfer *transfer);

#endif
