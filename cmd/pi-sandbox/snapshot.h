/* Copies of files and folders, held as bytes. */
#ifndef PI_SANDBOX_SNAPSHOT_H
#define PI_SANDBOX_SNAPSHOT_H

#include "base/buf.h"

/* A list of pairs is bytes of the form KEY NUL LENGTH NUL VALUE, repeated. Neither part need be
 * text. pairs_next() takes the first pair off *rest. */
void pairs_add(struct buf *pairs, const char *key, struct span value);
bool pairs_next(struct span *rest, const char **key, struct span *value);
/* The value of a key, or NO_SPAN. */
struct span pairs_get(struct span pairs, const char *key);

/* Appends the names, modes and contents of all that lies at a real path. Two snapshots are equal
 * if nothing changed. False if something can't be read, or there is too much. */
bool snapshot_take(const char *path, struct buf *snapshot);
/* Makes it all again. Nothing may lie at the snapshot's path. */
bool snapshot_restore(struct span snapshot);

#endif
