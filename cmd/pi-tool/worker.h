/* A forked process that waits for one call, validates and runs it, and exits. */
#ifndef PI_TOOL_WORKER_H
#define PI_TOOL_WORKER_H

#include "proc/source.h"
#include "toolbox.h"

struct worker {
	pid_t pid;
	struct sink request;
	struct source replies;

	/* For its owner. */
	char *id, *name; /* of its call; NULL until it has one. Freed with the worker. */
	bool sequential, answered;
};

/* NULL with errno set on failure. */
struct worker *worker_start(const struct toolbox *box);
/* Waits for the process, which must be ending or have no call. Returns its exit code: 0 after a
 * result that is no error. */
int worker_reap(struct worker *worker);
void worker_free(struct worker *worker);

#endif
