/* The life of an MCP server: the handshake, its list of tools, and the end. */
#ifndef PI_MCP_SERVER_H
#define PI_MCP_SERVER_H

#include "config/commands.h"
#include "peer.h"

enum server_state {
	SERVER_DOWN,
	SERVER_CONFIGURING, /* the commands of its entry run */
	SERVER_STARTING,
	SERVER_LISTING,
	SERVER_READY,
};

/* Must not move once server_init() has run. */
struct server {
	struct config config;
	struct peer peer; /* while the server is down, peer.down_reason says why */
	enum server_state state;
	json_t *tools;    /* as it last listed them */
	json_t *greeting; /* its answer to the handshake */
	char *sign_in;    /* under which it was reached; see account_sign_in() */
	bool has_resources;
	bool has_hung; /* its last start ran out of time, so no listing waits for the next */

	struct commands commands;
	struct request own_request;
	json_t *listed; /* the pages so far */
	int page_count;
	struct buf refusal; /* why the handshake failed, to report if discovery fails too */
	bool restarted;     /* a process was started just for the stateless revision */
	bool regreeted;     /* it forgot a session, and has not been ready since */
};

/* Takes over what *config owns. */
void server_init(struct server *server, const struct config *config,
		 const struct transport *transport);
/* Starts a server that is down or has another sign-in now, or asks again for tools that have
 * changed. */
void server_prepare(struct server *server);
/* Call after each wait. True if `tools` was replaced. */
bool server_step(struct server *server);
/* When to step again if nothing happens before. */
int64_t server_deadline(const struct server *server);

static inline bool server_is_preparing(const struct server *server)
{
	return server->state != SERVER_DOWN && server->state != SERVER_READY;
}

/* Closes their input, then sends SIGTERM and SIGKILL, within the time that pi-loop gives us to
 * exit. Releases the servers. */
void servers_stop(struct server *servers, size_t count);

#endif
