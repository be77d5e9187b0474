/* A session's checkpoints, in a file of its folder: {session, runs, restores}. Each function exits
 * with status 1 if it fails.
 *
 * A run is {store, sessionFile, identity, before, after, steps, open?}. `before` and `after` are
 * the ids of the session's last entry as the run began and as it ended. `identity` is the
 * directory's. `open` is a step that has begun.
 *
 * A restore is {store, leaf, changes, time, redo}: an undo or redo that began at the entry
 * `leaf`, with the changes of the step that reverses it. */
#ifndef PI_CHECKPOINT_RUNS_H
#define PI_CHECKPOINT_RUNS_H

#include "session/dir.h"
#include "session/session.h"

struct runs {
	const struct session_dir *dir;
	int lock_fd;
	json_t *file, *all, *restores;
};

/* Waits until the last run's changes are recorded. The file stays locked until lock_fd is closed.
 */
void runs_lock(struct runs *runs, const struct session_dir *dir);
void runs_read(struct runs *runs);
void runs_save(const struct runs *runs);
/* NULL if there is none. */
json_t *runs_last(const struct runs *runs);
/* Rewrites runs of the first format, which were tied to offsets in the session's file. */
void runs_upgrade(struct runs *runs, const struct session *session);

/* A new array of the runs since the last prompt, or of all runs, on the branch that ends at `leaf`.
 * *before is the entry before them, or NO_ENTRY. */
json_t *runs_of_branch(const struct runs *runs, const struct session *session, size_t leaf,
		       bool all, size_t *before);

#endif
