/* pi-tool's bash words its output for a model; the protocol wants the parts. */
#ifndef PI_RPC_BASH_OUTPUT_H
#define PI_RPC_BASH_OUTPUT_H

#include "json.h"

/* A new BashResult from a tool result, or NULL, with the reason appended to *error, if the command
 * never ran. */
json_t *bash_output_of_result(const json_t *result, struct buf *error);
/* Both are the end of the output, at two times: the part of `now` that `before` did not have. */
struct span bash_output_news(struct span before, struct span now);

#endif
