/* Finds the authorization server of an MCP server (RFC 9728 and RFC 8414). */
#ifndef PI_MCP_DISCOVERY_H
#define PI_MCP_DISCOVERY_H

#include "config/entry.h"

/* Waits on the reactor. Returns the authorization server's metadata, with the MCP server's
 * "resource" and "resource_scopes" added, or NULL after appending the reason to *error.
 * `hint` is the resource_metadata that a refusal named, or NULL. */
json_t *discovery_find_authority(const struct config *config, const char *hint, struct buf *error);

#endif
