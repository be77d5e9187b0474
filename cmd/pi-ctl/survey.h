/* The user's sessions, and what each adds up to: for list, stats --all and prune. */
#ifndef PI_CTL_SURVEY_H
#define PI_CTL_SURVEY_H

#include "summary.h"

struct surveyed {
	const char *path;
	json_t *agent;   /* {cwd, pid} if an agent has started under this path, else null */
	json_t *summary; /* see summary.h; NULL if the session was not read */
	json_t *row;     /* what `pi-ctl list --json` prints; NULL if there is no such session */
};

struct survey {
	struct surveyed *sessions;
	size_t count;

	const char *directory;
	json_t *paths;       /* each session's `agent` */
	json_t *cache;       /* each session's summary, from earlier surveys */
	_Atomic size_t next; /* the session that is to be read next */
};

/* Warns of each session that it cannot read. With a `directory`, only that one's sessions get rows,
 * pi's among them, and the rows have titles. */
void survey_open(struct survey *survey, const char *directory);
/* Saves the summaries in the state folder, so that the next survey reads only files that changed.
 */
void survey_close(struct survey *survey);

#endif
