/* FILE.d/checkpoints.json: a session's runs, oldest first, each {store, from, before, to, after}.
 * `from` and `to` are the session file's sizes. Each function exits with status 1 if it fails. */
#ifndef PI_CHECKPOINT_RUNS_H
#define PI_CHECKPOINT_RUNS_H

#include "session/dir.h"
#include "session/session.h"

struct runs {
	const char *session_path;
	const struct session_dir *dir;
	json_t *file, *all;
};

/* Waits for the snapshot after a run that was just killed, and takes it if nobody did. The runs
 * stay locked until the process ends. */
void runs_open(struct runs *runs, const char *session_path, const struct session_dir *dir);
void runs_begin(struct runs *runs);
void runs_end(struct runs *runs);
/* A new array of those since the last prompt of the branch that ends at `leaf`. *before is the
 * entry before them, or NO_ENTRY. */
json_t *runs_of_last_prompt(const struct runs *runs, const struct session *session, size_t leaf,
			    size_t *before);

#endif
