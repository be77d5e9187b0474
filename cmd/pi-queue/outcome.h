/* pi-queue push --wait. The outcome is read from the session, where the run notes its end, so it
 * can't be missed however soon the run ends, and can be asked for again. */
#ifndef PI_QUEUE_OUTCOME_H
#define PI_QUEUE_OUTCOME_H

#include "invocation.h"

/* Waits for the run that takes the spool's item `name`, prints its answer and returns its status.
 * The session's file had `size` bytes before the item was queued. */
int outcome_await(const struct invocation *call, const char *name, off_t size);

#endif
