/* --checkpoint: pi-checkpoint, which takes a snapshot as it starts and another as its input ends.
 * It is outside the run's group, so it takes the second even if we are killed. */
#ifndef PI_LOOP_CHECKPOINT_H
#define PI_LOOP_CHECKPOINT_H

#include "run/halt.h"

/* Starts as { 0 }. */
struct checkpoint {
	struct job *job;
};

/* Waits for the snapshot. Returns -1 after appending to *error if there is none. */
int checkpoint_begin(struct checkpoint *checkpoint, const struct halt *halt, struct buf *error);
/* Waits for the second, if there was a first. False, once that has been said, if it failed. */
bool checkpoint_end(struct checkpoint *checkpoint);

#endif
