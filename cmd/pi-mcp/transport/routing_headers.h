/* The stateless revision repeats parts of a request in HTTP headers, for gateways to route by. */
#ifndef PI_MCP_ROUTING_HEADERS_H
#define PI_MCP_ROUTING_HEADERS_H

#include "json/json.h"

/* Appends "Name: value" lines. `schema`, if not NULL, is that of the tool that is called. */
void routing_headers_add(json_t *lines, const json_t *message, json_t *schema);

#endif
