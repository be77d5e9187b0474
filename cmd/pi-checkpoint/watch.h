/* What the last snapshot learned, which holds until git writes its index again: the index's tree,
 * and the few files whose permissions need a look. Git stores no permissions, but a chmod alters a
 * file's change time, and git then writes its index. */
#ifndef PI_CHECKPOINT_WATCH_H
#define PI_CHECKPOINT_WATCH_H

#include "store.h"
#include "json/json.h"

/* A new set of paths, with the tree's id in *tree for the caller to free. NULL, leaving *tree
 * alone, if the index was written since watch_save(). */
json_t *watch_load(const struct store *store, char **tree);
/* Releases the items. */
void watch_save(const struct store *store, struct buf *paths, const char *tree);

#endif
