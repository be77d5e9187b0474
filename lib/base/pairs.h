/* A list of pairs, for keys and values that need not be text: KEY NUL LENGTH NUL VALUE, repeated.
 */
#ifndef PI_PAIRS_H
#define PI_PAIRS_H

#include "base/buf.h"

void pairs_add(struct buf *pairs, const char *key, struct span value);
/* Takes the first pair off *rest. False at the end, or where the list is damaged. */
bool pairs_next(struct span *rest, const char **key, struct span *value);
/* The value of a key, or NO_SPAN. */
struct span pairs_get(struct span pairs, const char *key);

#endif
