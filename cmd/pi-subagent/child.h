/* One run of a sub-agent: a pi-loop on a session of its own. */
#ifndef PI_SUBAGENT_CHILD_H
#define PI_SUBAGENT_CHILD_H

#include "proc/job.h"
#include "settings/settings.h"

struct child {
	json_t *call; /* the request that it works for */
	char *session;
	json_t *spent_before; /* by earlier runs of that session */
	struct job *job;
	struct group group;
	struct buf answer;
	bool is_stopping;
	struct child *next;
};

/* Starts the call's task, or goes on with the session that the call waits for. NULL, with the
 * reason appended to *error, if it could not start. */
struct child *child_start(json_t *call, const struct settings *parent, struct buf *error);
/* Takes what it has printed, and says whether it has exited. */
bool child_has_ended(struct child *child);
/* Aborts its run, once. */
void child_stop(struct child *child);
/* Frees a child that has ended, and returns a new {content, isError, details, usage, waitsFor?}. */
json_t *child_finish(struct child *child);

#endif
