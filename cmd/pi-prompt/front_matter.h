#ifndef PI_PROMPT_FRONT_MATTER_H
#define PI_PROMPT_FRONT_MATTER_H

#include "json/json.h"

/* Splits a Markdown file into the YAML between its two "---" lines and *body, which is trimmed if
 * there is such a head. Returns a new object of the top-level keys whose values are text, true or
 * false; or NULL after appending "line N: why" to *error. */
json_t *front_matter_parse(struct span text, struct span *body, struct buf *error);

#endif
