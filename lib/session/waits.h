/* Which agent waits for which, so that two never wait for each other for good. A process that works
 * for an agent, and waits for another session, has a locked file in that agent's FILE.d/waits. */
#ifndef PI_SESSION_WAITS_H
#define PI_SESSION_WAITS_H

#include "base/buf.h"

/* The session of the agent that waits for this process, as for a tool or a hook. Empty beneath a
 * service. */
#define TOOL_OF_VARIABLE "PI_TOOL_OF"

/* Notes, until this process ends, that the agent in $PI_SESSION_FILE waits for `session`. Returns
 * false if that session waits for the agent already, directly or through others, or is the agent
 * that waits for this process. */
bool waits_begin(const char *session, struct buf *error);

#endif
