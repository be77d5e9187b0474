/* What the holder of a session's lock does before it builds on the transcript. */
#ifndef PI_SESSION_UPKEEP_H
#define PI_SESSION_UPKEEP_H

#include "session/dir.h"
#include "session/session.h"

/* Applies, exactly once, what `pi-ctl append` and `pi-ctl messages --replace` spooled: all of it,
 * or what came ahead of the spool's item `before`. Returns -1 after appending the reason to *error.
 */
int session_apply_changes(struct session *session, const struct session_dir *dir,
			  const char *before, struct buf *error);

#endif
