/* What is noted about a call that waits, so that an approval covers just the call that was shown.
 */
#ifndef PI_LOOP_DEFERRAL_H
#define PI_LOOP_DEFERRAL_H

#include "session/dir.h"
#include "session/session.h"

/* Adds to the note of a call that is deferred now: a "name" that no other call of the session has,
 * and for a write or an edit the state of its file. */
void deferral_describe(json_t *note, const struct session *session, const json_t *block,
		       const json_t *arguments, const char *directory);
/* The path of that file if it has changed since, else NULL. */
const char *deferral_changed_file(const json_t *note, const char *directory);

/* A new "waitsFor" for the note of a call whose result has named that session. */
json_t *deferral_awaiting(const struct session_dir *dir, const json_t *result);
/* A job that ends with "waitsFor" has no open call left to wait with, so it gets another. This is a
 * new toolCall block for that, which the job's message stores as background.goesOnAs. */
json_t *deferral_call_again(const struct session_dir *dir, const json_t *job);
/* A new reply with those calls, in place of the model's; NULL if the latest messages have none. */
json_t *deferral_own_reply(const struct session *session, const struct session_dir *dir);

#endif
