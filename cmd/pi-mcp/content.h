/* MCP's results and progress, in the shapes of a tool stage. Each returns a new reference. */
#ifndef PI_MCP_CONTENT_H
#define PI_MCP_CONTENT_H

#include "json/json.h"

/* {content, details, isError}. Text past `limit` bytes (0: none) is left in a temporary file.
 * `schema` is the tool's outputSchema, or NULL. */
json_t *content_from_result(const json_t *result, const json_t *schema, size_t limit);
/* {content, details} */
json_t *content_from_progress(const json_t *params);

#endif
