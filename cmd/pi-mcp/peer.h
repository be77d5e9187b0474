/* JSON-RPC with one server: requests, their deadlines, progress and cancellation. */
#ifndef PI_MCP_PEER_H
#define PI_MCP_PEER_H

#include "transport/transport.h"

/* Owned by the caller of peer_ask(), and must not move while it is open. Starts as { 0 }. */
struct request {
	bool open;
	/* Once it is no longer open, one of these: */
	json_t *result;
	struct buf error; /* follows the server's name, as in "exited" */

	bool refused; /* the error is the server's own answer */
	bool overdue; /* the error is that no answer came in time */
	bool unseen;  /* the server never looked at it, so it is safe to send again */

	/* Optional: set it before asking. */
	void (*on_progress)(struct request *request, const json_t *params);

	const char *method;
	json_t *params, *schema;
	struct buf stray; /* the last thing that came meanwhile and could not be understood */
	int rounds;       /* how often the server has had it sent again */
	json_int_t id;
	int64_t deadline, last_deadline;
	struct request *next;
};

struct peer {
	const struct config *config;
	const struct transport *transport;
	struct link *link;      /* NULL while there is no connection */
	struct buf down_reason; /* why there is none */
	bool tools_changed;

	json_int_t last_id;
	struct request *requests;
};

void peer_connect(struct peer *peer);
/* Fails the open requests with `reason`, and kills the server or closes its connections. */
void peer_drop(struct peer *peer, struct span reason);
/* Both steal params. `schema` is that of the tool being called, or NULL. Without a connection, a
 * request fails at once. */
void peer_ask(struct peer *peer, struct request *request, const char *method, json_t *params,
	      json_t *schema);
void peer_tell(struct peer *peer, const char *method, json_t *params);
void peer_cancel(struct peer *peer, struct request *request, const char *reason);
/* As peer_cancel(), without a word to the server. Does nothing if it is not open. */
void peer_withdraw(struct peer *peer, struct request *request);
/* Takes what has arrived, and gives up on what is overdue. */
void peer_step(struct peer *peer);
/* When to step again if nothing happens before. */
int64_t peer_deadline(const struct peer *peer);
/* A new {name, version} that tells a server who we are. */
json_t *peer_client_info(void);
/* A new object of what we can do for a server. */
json_t *peer_capabilities(const struct peer *peer);
void request_release(struct request *request);

#endif
