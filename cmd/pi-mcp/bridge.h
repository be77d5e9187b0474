/* Answers a tool stage's requests from MCP servers, which it starts when they are needed. */
#ifndef PI_MCP_BRIDGE_H
#define PI_MCP_BRIDGE_H

#include "proc/sink.h"
#include "server.h"

struct bridge {
	struct server *servers;
	size_t server_count;
	size_t text_limit;
	struct sink *out;
	bool may_be_empty; /* reaching no server is no failure */
	bool failed;       /* tools were asked for, and no server could be reached */

	struct pending *pending; /* the requests not yet answered, oldest first */
	json_t *catalog;
	json_t *listed; /* the tools as they were last sent */
	bool differs;   /* the catalog has changed since they were sent */
};

/* Steals request. False if it is not a list, a toolCall or a cancel. */
bool bridge_take_new(struct bridge *bridge, json_t *request);
/* Does all that can be done without waiting. Returns when to come back at the latest. */
int64_t bridge_step(struct bridge *bridge);
/* Cancels the open calls, which get error results, and stops the servers. */
void bridge_close(struct bridge *bridge);

#endif
