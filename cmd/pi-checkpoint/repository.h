/* One of the project's git repositories: what it ignores, and its state. The state is two blobs,
 * the refs and the index, which a listing has under paths that start with two slashes. */
#ifndef PI_CHECKPOINT_REPOSITORY_H
#define PI_CHECKPOINT_REPOSITORY_H

#include "store.h"

/* Keys of the state. The others are the names of refs, files of git's such as MERGE_HEAD, and, for
 * the entries of the index, a slash and the entry's path. */
#define STATE_TOP "top"
#define STATE_HEAD "HEAD"
#define STATE_CONFIG "config"
#define STATE_EXCLUDE "info/exclude"
/* With a commit's id after it, the key of a stash. The value is its title. The newest is first. */
#define STATE_STASH "stash "
#define STASH_REF "refs/stash"
/* Follows the value of a branch that another worktree has checked out. */
#define STATE_ELSEWHERE " elsewhere"

/* Git's own bits for the flags of an entry in the index. */
enum { ASSUME_UNCHANGED = 1 << 15, INTENT_TO_ADD = 1 << 29, SKIP_WORKTREE = 1 << 30 };

struct repository {
	struct store *store;
	const char *top; /* from the project's directory: empty, or ending in a slash */
	char *work_tree; /* the same folder, as an absolute path */
	char *git_dir;   /* NULL if the folder is no repository */
	struct git git;
};

/* The `top` of the repository that the project's directory belongs to, such as "../". It is empty
 * if there is none. */
char *repository_find_top(struct store *store);
struct repository repository_open(struct store *store, const char *top);

/* For both, paths start at `folder`, which lies in the repository. */
/* Appends to *ignored those of the paths that a pattern ignores, in their order. */
void repository_pick_ignored(const struct repository *repository, const char *folder,
			     const struct buf *paths, struct buf *ignored);
void repository_list_tracked(const struct repository *repository, const char *folder,
			     struct buf *paths);

/* Stores the state, and adds its items to *found. Adds none if git can't read the repository. */
void repository_add_state(const struct repository *repository, struct listing *known,
			  struct listing *found);
/* Adds the keys and values that such an item holds to the object `state`. */
void repository_read_state(struct store *store, const struct item *item, json_t *state);
/* The reverse: stores a state as the blob of an item. */
void repository_write_state(struct store *store, json_t *state, struct item *item);

#endif
