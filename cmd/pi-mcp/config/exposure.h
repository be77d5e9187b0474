/* Which of a server's tools its entry lets the model have, in pi's words or another client's. */
#ifndef PI_MCP_EXPOSURE_H
#define PI_MCP_EXPOSURE_H

#include "json/json.h"

bool exposure_allows_tool(const json_t *entry, const char *name);
bool exposure_allows_resources(const json_t *entry);
/* Whether there is any reason to start the server. */
bool exposure_allows_anything(const json_t *entry);

#endif
