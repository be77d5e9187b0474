/* Taking the changes of some runs back, or making them again. */
#ifndef PI_CHECKPOINT_RESTORE_H
#define PI_CHECKPOINT_RESTORE_H

#include "store.h"
#include "json/json.h"

/* Changes only the files that the runs changed, and lists them for the user in *names, which starts
 * empty. If that would lose an edit, it exits with status 1 having changed none. */
void restore(const struct store *store, const json_t *runs, bool backwards, struct buf *names);

#endif
