/* What one session adds up to, and how its last run ended. */
#ifndef PI_CTL_SUMMARY_H
#define PI_CTL_SUMMARY_H

#include "session/dir.h"

#define OUTCOMES "done|error|aborted|killed|stopped|budget|waiting|approved"

/* What the file holds, as a new {stamp, modified, id, cwd, parentSession, title, naming,
 * messageCount, cost, spent, ending, errorMessage, awaits}. `awaits` has the sessions of the
 * sub-agents that it waits for. Returns `earlier` (optional) if that is still true. NULL, with the
 * reason appended to *error, if the file cannot be read. */
json_t *summary_read(const struct session_dir *dir, json_t *earlier, struct buf *error);
/* Whether an earlier summary is still true of the session at `path`. */
bool summary_holds(const json_t *summary, const char *path);
/* How the last run ended: one of OUTCOMES, or NULL. If it failed, *message (optional) gets a new
 * string that says why. */
const char *summary_outcome(const json_t *summary, const struct session_dir *dir, json_t **message);

#endif
