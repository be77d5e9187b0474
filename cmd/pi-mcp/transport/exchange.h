/* One message to an HTTP server and all that comes back, over as many transfers as that takes. */
#ifndef PI_MCP_EXCHANGE_H
#define PI_MCP_EXCHANGE_H

#include "net/http.h"
#include "net/sse.h"
#include "json/json.h"

struct exchange {
	json_int_t id;      /* of the request whose answer is awaited, or 0 */
	const char *method; /* NULL: a POST of the message or, without one, a GET */
	struct buf message;
	char *url;       /* where its redirects have led */
	json_t *headers; /* an array of lines */
	const char *version;
	char *session;
	int64_t leads_until; /* later exchanges wait for it, until then at most */
	bool is_harmless;    /* nothing runs twice if the server gets it twice */
	bool listens;        /* it is the session's own stream */

	int64_t start_at, end_at;
	struct http_transfer *transfer; /* NULL until it starts, and between tries */
	char *token;                    /* that the transfer carries */
	int redirects, refusals, failures;
	bool answered, body_taken;
	bool has_waited; /* for a token, and so must not wait again */
	struct sse events;
	struct buf fed; /* what `events` has borrowed, moved out of the transfer's growing body */
	struct exchange *next;
};

/* The stateless revision repeats parts of a request in headers, for gateways to route by. Appends
 * those lines. `schema`, if not NULL, is that of the tool that is called. */
void exchange_add_routing_headers(json_t *lines, const json_t *message, json_t *schema);
/* token is optional. */
void exchange_start(struct exchange *exchange, const char *token);
/* The next message of a successful response, borrowed until the next call. */
bool exchange_next_message(struct exchange *exchange, struct span *message);
/* Gives, once, the body of an error status, which may be a JSON-RPC error. */
bool exchange_take_error_body(struct exchange *exchange, struct span *body);
/* Ends the transfer, for a new one to start after the delay. Returns true. */
bool exchange_repeat(struct exchange *exchange, int64_t delay_ms);
/* Repeats a transfer that has ended, if that can help and can't make a tool run twice. */
bool exchange_plan_recovery(struct exchange *exchange);
/* Whether the server has forgotten the session, and so did not look at the message. */
bool exchange_has_expired(const struct exchange *exchange);
/* Whether it may have, so that the next request had better open another. */
bool exchange_doubts_session(const struct exchange *exchange);
void exchange_free(struct exchange *exchange);

#endif
