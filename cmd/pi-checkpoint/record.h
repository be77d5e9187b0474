/* Recording what the tools of a run change. */
#ifndef PI_CHECKPOINT_RECORD_H
#define PI_CHECKPOINT_RECORD_H

#include "runs.h"

/* Answers pi-loop's requests until standard input ends; see pi-checkpoint(1). */
void record_run(struct runs *runs);
/* Closes the last run if its recorder was killed. */
void record_close_late(struct runs *runs);

#endif
