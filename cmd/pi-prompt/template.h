#ifndef PI_PROMPT_TEMPLATE_H
#define PI_PROMPT_TEMPLATE_H

#include "base/buf.h"

/* Appends body with $1, $@, ${1:-default} and their kin replaced by the words of `typed`. It stops
 * early once *out holds more than `limit` bytes. */
void template_expand(struct buf *out, const char *body, struct span typed, size_t limit);

#endif
