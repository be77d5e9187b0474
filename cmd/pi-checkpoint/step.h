/* A step is what one batch of tool calls changed: {changes, start, end, command?, late?}. `changes`
 * is the id of a listing of pairs: each path as it was before the calls, then as it was after them.
 * The times are in milliseconds. A step of the first format is {before, after} instead. */
#ifndef PI_CHECKPOINT_STEP_H
#define PI_CHECKPOINT_STEP_H

#include "store.h"

/* Adds a pair to *changes for each path that differs. */
void step_compare(struct listing *before, struct listing *after, struct listing *changes);
/* Gives the step's pairs. Exits with status 1 if they have been pruned. */
void step_read(struct store *store, const json_t *step, struct listing *changes);

#endif
