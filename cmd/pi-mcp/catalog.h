/* The tools of all servers, under names that every provider accepts. A name depends only on the
 * servers that catalog_may_hold() it, so a process that starts just those gives the same one. */
#ifndef PI_MCP_CATALOG_H
#define PI_MCP_CATALOG_H

#include "server.h"

/* A new object that has, for each name, {"server": its index, "tool": as it was listed}.
 * The tools for resources have no "server". */
json_t *catalog_build(const struct server *servers, size_t count);
bool catalog_may_hold(const struct server *server, const char *name);
/* New arrays: the "servers" and the "tools" of a tool stage's list. */
json_t *catalog_describe_servers(json_t *catalog, const struct server *servers, size_t count);
json_t *catalog_describe(json_t *catalog);

#endif
