/* The user's sessions, and what each adds up to: for list, stats --all and prune. */
#ifndef PI_CTL_SURVEY_H
#define PI_CTL_SURVEY_H

#include "session/dir.h"
#include "session/session.h"

#define OUTCOMES "done|error|aborted|killed|stopped|budget|waiting|approved"

/* A new object whose keys are the paths of the sessions, and whose values are {cwd, pid} for an
 * agent that runs or serves, else null. With a `directory`, pi's sessions of it are among them. */
json_t *survey_paths(const char *directory);

/* What the file holds, as a new object: {id, cwd, parentSession, title, messageCount, cost, spent,
 * ending, errorMessage, name, wasRenamed, modified}. `spent` is as survey_add_spending() leaves it.
 * A large file's summary is kept in FILE.d. NULL, after a warning, for a session that cannot be
 * read. */
json_t *survey_summary(const struct session_dir *dir);
/* Adds each request to `spent`, which is {DAY: {MODEL: dollars}}. With `counted`, an object, only
 * the entries whose ids are new to it. */
void survey_add_spending(const struct session *session, json_t *spent, json_t *counted);

/* Adds to the number under `key`. */
void add_amount(json_t *amounts, const char *key, double amount);

/* How the last run ended, as a new {outcome, errorMessage}. Either is null if there is none. */
json_t *survey_outcome(const struct session_dir *dir, const json_t *summary);

#endif
