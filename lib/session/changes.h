/* Changes to the transcript, which wait in the spool for whoever may write the session. */
#ifndef PI_SESSION_CHANGES_H
#define PI_SESSION_CHANGES_H

#include "session/dir.h"
#include "session/session.h"

/* Applies, exactly once, what `pi-ctl append` and `pi-ctl messages --replace` spooled: all of it,
 * or what came ahead of the spool's item `before`. */
bool session_apply_changes(struct session *session, const struct session_dir *dir,
			   const char *before, struct buf *error);

#endif
