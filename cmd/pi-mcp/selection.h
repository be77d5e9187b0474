/* The servers that a command line chooses. */
#ifndef PI_MCP_SELECTION_H
#define PI_MCP_SELECTION_H

#include "server.h"

struct selection {
	struct list command, headers;
	const char *file, *url, *name, *only;
	bool from_pi;
	struct config defaults;
};

/* A new array of *count servers, none started yet. An entry that is bad is named on stderr and
 * left out. Exits with status 2 on misuse. */
struct server *selection_make_servers(const struct selection *selection, size_t *count);

#endif
