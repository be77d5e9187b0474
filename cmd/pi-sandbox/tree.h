/* Looking at folders, and changing ones that a tool may be changing too. */
#ifndef PI_SANDBOX_TREE_H
#define PI_SANDBOX_TREE_H

#include "base/buf.h"
#include "base/list.h"

enum { TREE_FILES = 1, TREE_FOLDERS = 2, TREE_LINKS = 4, TREE_ALL = 7 };

/* The paths of a folder's entries of those kinds, in order. The list owns them. */
struct list tree_list(const char *folder, int kinds);
/* The last name in a path. */
const char *tree_name(const char *path);
/* All of a path but that name. Empty for the root. */
char *tree_parent(const char *path);
/* Where a path leads that starts at `folder`, at ~ or at the root. NULL if that can't be told. */
char *tree_resolve(const char *folder, const char *path);
/* Whether a real path lies in one of the folders. */
bool tree_is_within(const char *path, const struct list *folders);
/* The words of a table that is written "a b c", ending in NULL. */
const char *const *words_of(const char *table);
/* Whether a name matches one of the shell patterns in such a table. */
bool name_matches(const char *name, const char *table);
/* Whether a folder has an entry of that name, be it a link to nothing. */
bool tree_has(const char *folder, const char *name);
/* A link's target, or NULL. */
char *tree_read_link(const char *path);
/* Appends the content of a regular file. False for anything else, a link included. */
bool tree_read_file(const char *path, struct buf *content);
/* A path from a table, which may start with ~ or $VARIABLE. NULL if that is not set. */
char *tree_expand(const char *pattern);

/* Opens the folder at a real path, or the one that holds it, for the *at() calls. No link is
 * followed: what is missing is made, after tree_clear() of whatever is in the way. -1 on failure.
 */
int tree_make_folder(const char *real);
int tree_make_parent(const char *real);
/* Frees a name. A link, or an empty file or folder, is removed; anything else is renamed. */
bool tree_clear(int folder, const char *name);
/* Renames an entry to NAME.set-aside-N, and returns that name, or NULL. */
char *tree_rename_aside(int folder, const char *name);

/* Runs a program and appends its output. False unless it exits with status 0. */
bool tree_run(const struct list *argv, struct span input, struct buf *output);

#endif
