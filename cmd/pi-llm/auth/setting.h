/* A key or a header's value as users write it: literal, with $NAME in it, or "!command". */
#ifndef PI_LLM_SETTING_H
#define PI_LLM_SETTING_H

#include "base/buf.h"

/* Whether there is a setting and all its variables are set. If one is not, *why (optional) gets
 * "needs $NAME, which is not set". */
bool setting_is_whole(const char *setting, struct buf *why);
/* Appends the value. `name` is for *error. Without `commands`, a leading ! is literal. */
bool setting_evaluate(const char *name, const char *setting, bool commands, struct buf *out,
		      struct buf *error);

#endif
