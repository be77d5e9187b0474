/* Carrying tasks out. A file is replaced in one step, so it is always either old or new. */
#ifndef PI_CHECKPOINT_RESTORE_H
#define PI_CHECKPOINT_RESTORE_H

#include "task.h"

/* Does all that can be done, and reports each path by its outcome. */
void restore_files(struct tasks *all, struct plan *their_plan);

#endif
