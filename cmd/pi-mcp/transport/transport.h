/* What carries JSON-RPC messages to a server and back. No function waits. */
#ifndef PI_MCP_TRANSPORT_H
#define PI_MCP_TRANSPORT_H

#include <stdint.h>

#include "config/entry.h"

enum arrival_kind {
	ARRIVED_NOTHING,
	ARRIVED_MESSAGE,
	ARRIVED_FAILURE, /* request `id` will get no answer */
	ARRIVED_REFUSAL, /* the same, because the server does not accept it */
	ARRIVED_EXPIRY,  /* the server has forgotten a session, and did not look at request `id` */
	ARRIVED_END,
};

struct arrival {
	enum arrival_kind kind;
	/* The message, or what the server did, as in "exited". Good until the link is next used. */
	struct span text;
	json_int_t id;
};

/* One connection. A transport embeds it in a struct of its own. */
struct link {
	const char *version; /* of the protocol, while one is agreed */
	bool stateless;      /* that version has no handshake and no session */
	bool listens;        /* the server may speak between requests, and we want to hear it */
	int64_t wake;        /* when to receive again even if nothing happens */
};

struct transport {
	/* Borrows config for good. NULL with the reason appended to *error. */
	struct link *(*open)(const struct config *config, struct buf *error);
	/* `schema` is that of the tool being called, or NULL. */
	void (*send)(struct link *link, const json_t *message, json_t *schema);
	struct arrival (*receive)(struct link *link);
	/* Optional: request `id` is no longer awaited. */
	void (*forget)(struct link *link, json_int_t id);
	/* Ends the connection in good order. Called after each wait until it returns true. */
	bool (*shut_down)(struct link *link, bool force);
	void (*close)(struct link *link);
};

extern const struct transport stdio_transport, http_transport;

#endif
