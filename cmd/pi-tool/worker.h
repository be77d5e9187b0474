/* A forked process that waits for a call, validates and runs it, and exits; or, if the tool is
 * tidy, waits for another. */
#ifndef PI_TOOL_WORKER_H
#define PI_TOOL_WORKER_H

#include "proc/source.h"
#include "toolbox.h"

struct worker {
	pid_t pid;
	struct sink request;
	struct source replies;
};

/* NULL with errno set on failure. */
struct worker *worker_start(const struct toolbox *box);
/* Ends its input, waits for the process and frees the worker. Returns the exit code. */
int worker_end(struct worker *worker, bool by_force);

#endif
