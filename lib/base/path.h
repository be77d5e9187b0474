/* Where a path leads. Each string that is returned is the caller's to free. */
#ifndef PI_PATH_H
#define PI_PATH_H

#include <stdbool.h>

#include "base/list.h"

/* The file name that a model means by a tool's "path": it may start with @, ~ or file://. */
char *path_from_model(const char *path);
/* Like realpath(), but what does not exist yet is taken as written. Adds the real path of each link
 * on the way to *links (optional), which owns them. NULL, with errno set, if it can't be told. */
char *path_resolve(const char *path, struct list *links);
/* The same without looking at any file, so links stay as they are. */
char *path_tidy(const char *path);
/* As a word for the shell, in a command that a message suggests. This one is borrowed, until the
 * next call. */
const char *path_as_typed(const char *path);
/* For two such paths: whether the first is the second or lies below it. */
bool path_is_within(const char *path, const char *folder);

#endif
