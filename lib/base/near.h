/* What someone may have meant by a name that does not exist. */
#ifndef PI_NEAR_H
#define PI_NEAR_H

#include "base/buf.h"
#include "base/list.h"

/* Appends "; did you mean A, B or C?", listing the names that contain `typed` or something close
 * to it. Case is ignored, and only the closest names are listed. Returns false, and appends
 * nothing, if no name is close. */
bool near_suggest(struct buf *out, const char *typed, const struct list *names);

#endif
