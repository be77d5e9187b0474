/* What the holder of a session's lock does before it builds on the transcript. Both return 0, or
 * -1 after appending the reason to *error. */
#ifndef PI_SESSION_UPKEEP_H
#define PI_SESSION_UPKEEP_H

#include "session/dir.h"
#include "session/session.h"

/* Gives an error result to each call of the last reply that a crash left without one. */
int session_close_open_calls(struct session *session, struct buf *error);
/* Applies, exactly once, what `pi-ctl append` and `pi-ctl messages --replace` spooled. */
int session_apply_changes(struct session *session, const struct session_dir *dir,
			  struct buf *error);

#endif
