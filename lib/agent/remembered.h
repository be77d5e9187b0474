/* What a session remembers of the flags that it was given, for its later runs. */
#ifndef PI_AGENT_REMEMBERED_H
#define PI_AGENT_REMEMBERED_H

#include "agent/resolve.h"

/* Stores what the flags say of the profile. Call it with the session locked. */
bool remember_flags(const struct resolve_input *input, struct buf *error);

#endif
