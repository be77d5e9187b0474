/* Several steps added up: for each path that they changed, what should be there now and what is to
 * be there afterwards. */
#ifndef PI_CHECKPOINT_PLAN_H
#define PI_CHECKPOINT_PLAN_H

#include "report.h"
#include "store.h"

/* The caller sets the first four fields. */
struct plan {
	struct store *store;
	struct report *report;
	const char *session_path;
	bool backwards;

	struct listing expected, wanted; /* the same paths, in the same order */
	struct listing repositories;     /* pairs of states, expected and wanted, step by step */
	int64_t start_ms, end_ms;        /* of all the steps */
};

/* Adds steps, which are given oldest first. A path that someone else changed between two of them
 * is reported as edited. */
void plan_add_steps(struct plan *plan, const json_t *steps);
/* Forgets the files, and keeps the repositories. */
void plan_drop_files(struct plan *plan);
void plan_release(struct plan *plan);

#endif
