/* Looking at one path: what is there, and a copy of its content in the store. */
#ifndef PI_CHECKPOINT_LOOK_H
#define PI_CHECKPOINT_LOOK_H

#include "store.h"

enum {
	KEPT_SIZE_MAX = 32 * 1024 * 1024,
	KEPT_IGNORED_SIZE_MAX = 4 * 1024 * 1024,
};

/* A listing's path as an absolute one. */
const char *look_absolute(const struct store *store, const char *path);
/* Describes what is at `path`, which the item borrows. Links are not followed, and a socket, pipe
 * or device counts as nothing. `known` (optional) is an earlier look, whose blob is taken over if
 * nothing has changed. Otherwise a file or link is `unkept` until look_store(). */
struct item look_at(const struct store *store, const char *path, const struct item *known);
/* The same for a caller that has the status already. */
struct item look_describe(const struct store *store, const char *path, const struct stat *status,
			  const struct item *known);
/* What look_at() gives for a path that has not changed since `known`. */
struct item look_recall(const struct item *known);
/* Stores the content and attributes of a file or link that is still unkept, unless it can't be
 * read. */
void look_store(struct store *store, struct item *item);
/* The same whether it is unkept or not. Of a folder, it stores only the attributes. */
void look_store_file_or_folder(struct store *store, struct item *item);
/* Whether what is at the path was made before that time, and has no other name. False if the system
 * does not say. */
bool look_is_older(const struct store *store, const char *path, int64_t time_ms);
/* Whether a file is our standard output or error, as in `pi-loop >log`. Such a file goes on growing
 * after the run, and is no part of the project. */
bool look_is_at_output(const struct stat *status);
/* The first of the path's parents that is not a folder, or NULL. */
char *look_for_obstacle(const struct store *store, const char *path);

#endif
