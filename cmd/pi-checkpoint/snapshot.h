/* A snapshot is {tree, notes}: the ids of a git tree of the directory, and of a list of what a tree
 * can't say, which is the paths that were left alone and any unusual permissions. Objects that are
 * keyed by path keep the path's bytes, valid UTF-8 or not. */
#ifndef PI_CHECKPOINT_SNAPSHOT_H
#define PI_CHECKPOINT_SNAPSHOT_H

#include "store.h"
#include "json/json.h"

/* A new reference. What `before`, if given, left alone is left alone again, so that a change to
 * .gitignore makes no file look new or deleted. */
json_t *snapshot_take(const struct store *store, const json_t *before, const char *session_path);
/* Of its "tree" or its "notes", borrowed. Exits with status 1 if that has been pruned. */
const char *snapshot_id(const json_t *snapshot, const char *part);
/* A new object of "MODE ID" by path. */
json_t *snapshot_files(const json_t *snapshot);
/* The same for those keys of `paths` that are files or links now. It uses git's index. */
json_t *snapshot_files_now(json_t *paths);

#endif
