/* Several steps added up: for each path that they changed, what should be there now and what is to
 * be there afterwards. */
#ifndef PI_CHECKPOINT_PLAN_H
#define PI_CHECKPOINT_PLAN_H

#include "report.h"
#include "store.h"

/* The caller sets the first two fields. */
struct plan {
	struct store *store;
	bool backwards;

	struct listing expected, wanted; /* the same paths, in the same order */
	struct listing by_command;       /* those of the paths that changed during a command */
	struct listing repositories;     /* pairs of states, expected and wanted, step by step */
	int64_t start_ms, end_ms;        /* of all the steps */
	bool is_late;                    /* the end of a step was not seen */
};

/* Takes a session's steps, oldest first. A path that someone else changed between two of them is
 * reported as edited. */
void plan_make(struct plan *plan, const json_t *steps, const char *session_path);

#endif
