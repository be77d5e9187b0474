/* Git keeps no permissions, so a snapshot would look at every file a second time. But git notices a
 * chmod, by the second of its change time, and then writes its index. Until it does, only the few
 * files on this list need another look. */
#ifndef PI_CHECKPOINT_WATCH_H
#define PI_CHECKPOINT_WATCH_H

#include "store.h"
#include "json/json.h"

/* A new set of paths, or NULL if the index was written since watch_save(). */
json_t *watch_load(const struct store *store);
/* Releases the items. */
void watch_save(const struct store *store, struct buf *paths);

#endif
