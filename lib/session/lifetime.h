/* Making a session that no run has used yet, and the one rule for removing a session. */
#ifndef PI_SESSION_LIFETIME_H
#define PI_SESSION_LIFETIME_H

#include "session/dir.h"
#include "session/session.h"

/* Gives the session a file with a header, unless it has one or a run is about to write it. */
bool session_ensure(const char *path, const char *directory, struct buf *error);

enum removal {
	REMOVE_IF_DISPOSABLE, /* a temporary session, or one without entries */
	REMOVE_WITH_HISTORY,
};

/* Removes the file and its folder, unless another process runs or serves the session, a message is
 * queued, a call waits, or the sandbox's home has files. *kept_because then names that, as in
 * "messages are still queued". A session that is kept only for its entries gets no such words.
 * `loaded` is optional, and saves reading the file. */
bool session_remove_if_unused(const struct session_dir *dir, const struct session *loaded,
			      enum removal removal, struct buf *kept_because);
/* Whether that would remove the session now. */
bool session_is_unused(const struct session_dir *dir, const struct session *loaded,
		       enum removal removal, struct buf *kept_because);

#endif
