/* The files that list servers. Each function returns a new object with an entry for each name. */
#ifndef PI_MCP_FILES_H
#define PI_MCP_FILES_H

#include "json/json.h"

/* NULL after appending the reason to *error. */
json_t *files_read(const char *path, struct buf *error);
/* pi's mcp.json: the user's, and over it the project's if that is trusted. What is left out is
 * named on stderr. `paths` gets the file that each entry came from. */
json_t *files_read_pi(json_t *paths);

#endif
