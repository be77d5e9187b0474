/* The token that goes with each request to one server. It never waits for a person; while a token
 * is renewed, it waits on the reactor. */
#ifndef PI_MCP_BEARER_H
#define PI_MCP_BEARER_H

#include "config/entry.h"
#include "net/http.h"

struct bearer {
	const struct config *config;
	bool is_closing; /* there is no time left to renew */
	bool has_waited; /* on the reactor, so other transfers may have moved on unseen */
	json_t *record;
};

/* Borrowed until the bearer is next used; NULL if there is none. */
const char *bearer_token(struct bearer *bearer, bool may_wait);
/* Takes a 401 or 403 to a request that carried `token` (optional) and had `earlier` of them before.
 * True if there is now a better token; otherwise *advice may get what to do. */
bool bearer_take_refusal(struct bearer *bearer, const struct http_transfer *transfer,
			 const char *token, int earlier, struct buf *advice);
/* A new object of the parameters, in lower case, of the Bearer challenge in a response's head. */
json_t *bearer_parse_challenge(struct span head);
void bearer_release(struct bearer *bearer);

#endif
