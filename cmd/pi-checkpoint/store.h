/* The private git repository that holds a directory's snapshots. One is open at a time, locked, and
 * the process is then in its `top`. Each function exits with status 1 if it fails. */
#ifndef PI_CHECKPOINT_STORE_H
#define PI_CHECKPOINT_STORE_H

#include "base/buf.h"
#include "base/list.h"

enum { STORE_KEEPS_DAYS = 30 };

struct store {
	char *name, *path;
	/* Paths are relative to `top`: the root of the project's repository, so that all of its
	 * ignore files count, or else the directory. */
	char *top;
	char *prefix;        /* the directory from there: empty, or ending in a slash */
	char *project_index; /* set by store_open_here(); the file may not exist */
	int lock_fd;
};

/* For the working directory. Also prunes, once a day. */
void store_open_here(struct store *store);
void store_open(struct store *store, const char *name);
/* Appends, as items, the files that the project tracks although a pattern ignores them. */
void store_list_tracked_ignored(const struct store *store, struct buf *paths);
/* Replaces a file in the repository's folder `info`. */
void store_put_info(const struct store *store, const char *name, struct span content);
void store_close(struct store *store);
/* Keeps two objects from being pruned for STORE_KEEPS_DAYS. */
void store_keep(const char *object, const char *other);

/* Runs git on the open store. Appends what it prints to *output (optional). */
void git(const char *const *words, struct span input, struct buf *output);
/* The same for the id of an object, which the caller frees. */
char *git_id(const char *const *words, struct span input);
bool git_succeeds(const char *const *words);
/* Git takes and prints lists as items that each end in a NUL. */
void items_add(struct buf *items, const char *lead, const char *path);
#define FOR_EACH_ITEM(item, items)                                                                 \
	for (const char *(item) = buf_text(items); (item) < buf_text(items) + (items)->len;        \
	     (item) += strlen(item) + 1)
/* Sets entries of git's index from items of "MODE ID\tPATH", and releases them. */
void index_update(struct buf *entries);

#endif
