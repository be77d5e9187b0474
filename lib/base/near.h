/* What someone may have meant by a name that does not exist. */
#ifndef PI_NEAR_H
#define PI_NEAR_H

#include "base/buf.h"
#include "base/list.h"

/* Appends "; did you mean A, B or C?", with those of `names` that hold `typed` or nearly do, in
 * any case, the nearest first and equals in their order. Returns false, having appended nothing,
 * if none does. */
bool near_suggest(struct buf *out, const char *typed, const struct list *names);

#endif
