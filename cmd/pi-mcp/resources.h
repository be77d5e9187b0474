/* The resources of servers, as three tools with pi's names. An argument chooses the server. */
#ifndef PI_MCP_RESOURCES_H
#define PI_MCP_RESOURCES_H

#include "server.h"

/* A new array of the tools as a server would list them; empty if no server has resources. */
json_t *resources_tools(const struct server *servers, size_t count);
/* The method that a tool stands for; NULL if it is none of these. */
const char *resources_method(const char *name);
/* Whether a call with these arguments may be meant for that server. */
bool resources_may_concern(const struct server *server, const json_t *arguments);
/* The one server that offers this tool and is meant, or NULL. */
struct server *resources_find_server(struct server *servers, size_t count, const char *tool,
				     const json_t *arguments);
/* Each returns a new reference: a request's params, and its result as that of a tool. */
json_t *resources_params(const char *method, const json_t *arguments);
json_t *resources_result(json_t *result);

#endif
