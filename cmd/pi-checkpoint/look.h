/* Looking at one path: what is there, and a copy of its content in the store. */
#ifndef PI_CHECKPOINT_LOOK_H
#define PI_CHECKPOINT_LOOK_H

#include "store.h"

enum {
	KEPT_SIZE_MAX = 32 * 1024 * 1024,
	KEPT_IGNORED_SIZE_MAX = 4 * 1024 * 1024,
};

/* Describes what is at `path`, which the item borrows. Links are not followed, and a socket, pipe
 * or device counts as nothing. `known` (optional) is an earlier look, whose blob is taken over if
 * nothing has changed. Otherwise a file or link is `unkept` until look_store(). */
struct item look_at(const struct store *store, const char *path, const struct item *known);
/* The same for a caller that has the status already. */
struct item look_describe(const struct store *store, const char *path, const struct stat *status,
			  const struct item *known);
/* Stores the content of a file or link that is still unkept, unless it can't be read. */
void look_store(struct store *store, struct item *item);
/* Whether what is at the path was made before that time, and has no other name. False if the system
 * does not say. */
bool look_is_older(const struct store *store, const char *path, int64_t time_ms);
/* The first of the path's parents that is not a folder, the caller's to free; or NULL. */
char *look_for_obstacle(const struct store *store, const char *path);

#endif
