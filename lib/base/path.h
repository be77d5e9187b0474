/* Where a path leads. Each string that is returned is the caller's to free. */
#ifndef PI_PATH_H
#define PI_PATH_H

#include <stdbool.h>

#include "base/buf.h"
#include "base/list.h"

/* The file name that a model means by a tool's "path": it may start with @, ~ or file://. */
char *path_from_model(const char *path);
/* Like realpath(), but what does not exist yet is taken as written. Adds the real path of each link
 * on the way to *links (optional), which owns them. NULL, with errno set, if it can't be told. */
char *path_resolve(const char *path, struct list *links);
/* The same without looking at any file, so links stay as they are. */
char *path_tidy(const char *path);
/* For two resolved paths: whether `path` is `folder` or lies below it. */
bool path_is_within(const char *path, const char *folder);
/* Whether a real path is the home directory or /. Both hold too much to be a project. */
bool path_is_home_or_root(const char *path);
/* The real path of git's folder, given that of a .git. In a linked worktree or a submodule, .git is
 * a file that names the folder. NULL if such a file names none. */
char *path_follow_git(const char *dot_git);
/* Makes `folder` (optional) the working directory again, since a command may have removed it and
 * made a new one. False if it is gone. */
bool path_return_to(const char *folder);
/* For a glob of pi-gate(1), in which * also matches slashes. */
bool path_matches(const char *glob, const char *path);

/* $PATH, or the usual folders if it is not set. Borrowed. */
const char *path_search_list(void);
/* The next program called `name` in *folders, a list like $PATH, or NULL. Moves *folders past the
 * program's folder. */
char *path_next_program(const char *name, const char **folders);
/* The program that the shell would run for `name`, or NULL. A name with a slash is only copied. */
char *path_find_program(const char *name);
/* The first program on $PATH that a writer of `folders` (real paths, ending in NULL) could not have
 * put there, or NULL. Use it for a program that runs outside the sandbox. */
char *path_find_program_outside(const char *name, const char *const *folders);
/* Whether a writer of `folders` could change where `path` leads. True for any relative path. */
bool path_passes_through(const char *path, const char *const *folders);

/* Appends `word` so that the shell reads it as one word, unchanged. */
void path_add_quoted(struct buf *out, const char *word);
/* The same quoted word, for a command that a message suggests. Borrowed until the next call. */
const char *path_as_typed(const char *path);

#endif
