/* Recording what the tools of a run change. */
#ifndef PI_CHECKPOINT_RECORD_H
#define PI_CHECKPOINT_RECORD_H

#include "runs.h"

/* Answers pi-loop's requests until standard input ends; see pi-checkpoint(1). Returns the exit
 * status. */
int record_run(const struct session_dir *dir);
/* Closes the last run if its recorder was killed. */
void record_close_late(struct runs *runs);

#endif
