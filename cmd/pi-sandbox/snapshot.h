/* Copies of files and folders, held as bytes. */
#ifndef PI_SANDBOX_SNAPSHOT_H
#define PI_SANDBOX_SNAPSHOT_H

#include "base/pairs.h"

/* Appends the names, modes and contents of all that lies at a real path. Two snapshots are equal
 * if nothing changed. False if something can't be read, or there is too much. */
bool snapshot_take(const char *path, struct buf *snapshot);
/* Makes it all again. Nothing may lie at the snapshot's path. */
bool snapshot_restore(struct span snapshot);

#endif
