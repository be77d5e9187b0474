/* pi-queue push --wait. The outcome is read from the session, where the run notes its end, so it
 * can't be missed however soon the run ends, and can be asked for again. */
#ifndef PI_QUEUE_OUTCOME_H
#define PI_QUEUE_OUTCOME_H

#include "invocation.h"

struct before_push {
	off_t size;    /* of the session's file */
	int64_t noted; /* when a run last began or ended */
};

struct before_push outcome_prepare(const struct invocation *args);
/* Waits for the run that takes the spool's item `name`, prints its answer and returns its status.
 */
int outcome_await(const struct invocation *args, const char *name, struct before_push before);

#endif
