/* The user's sessions, and what each adds up to: for list, stats --all and prune. */
#ifndef PI_CTL_SURVEY_H
#define PI_CTL_SURVEY_H

#include "session/dir.h"
#include "session/session.h"

#define OUTCOMES "done|error|aborted|killed|stopped|budget|waiting|approved"

struct survey {
	json_t *paths; /* by session: {cwd, pid} for an agent that runs or serves, else null */
	json_t *kept,
		*used; /* summaries by their file's stamp: from the last survey, and of this one */
	bool has_news;
};

/* With a `directory`, pi's sessions of it are among the paths. */
void survey_open(struct survey *survey, const char *directory);
/* Saves the summaries in the state folder, so that the next survey reads only files that changed.
 */
void survey_close(struct survey *survey);

/* What the file holds, as a new reference: {id, cwd, parentSession, title, name, wasRenamed,
 * messageCount, modified, cost, spent, ending, errorMessage}. `spent` is as survey_add_spending()
 * leaves it. NULL, after a warning, for a session that cannot be read. */
json_t *survey_summary(struct survey *survey, const struct session_dir *dir);
/* Adds each request to `spent`, which is {DAY: {MODEL: dollars}}. With `counted`, an object, only
 * the entries whose ids are new to it. */
void survey_add_spending(const struct session *session, json_t *spent, json_t *counted);

/* Adds to the number under `key`. */
void add_amount(json_t *amounts, const char *key, double amount);

/* How the last run ended, as a new {outcome, errorMessage}. Either is null if there is none. */
json_t *survey_outcome(const struct session_dir *dir, const json_t *summary);

#endif
