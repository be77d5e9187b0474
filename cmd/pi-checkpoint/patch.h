#ifndef PI_CHECKPOINT_PATCH_H
#define PI_CHECKPOINT_PATCH_H

#include "plan.h"

/* Appends the changes of a forward plan's files as a patch for `git apply`. A change that a patch
 * can't hold gets a line that names the file. */
void patch_write(struct plan *plan, struct buf *patch);

#endif
