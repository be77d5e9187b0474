/* What git needs inside the sandbox, and what of git's a tool must not change. */
#ifndef PI_SANDBOX_GIT_H
#define PI_SANDBOX_GIT_H

#include "sandbox.h"

/* Makes the working directory's repository writable, and the rest of its work tree readable.
 * A trial does without git's settings, which saves a process. */
void git_grant_repository(struct sandbox *box, bool is_trial);
/* Makes box->triggers read-only, with the files that they name. */
void git_protect_all(struct sandbox *box);
/* Puts the user's name, address, ignore patterns and attributes in the private home. */
void git_show_identity(struct sandbox *box);
/* Makes the folder that the user's own core.hooksPath names readable. */
void git_show_hooks(struct sandbox *box);
/* Keeps 'git worktree prune' from removing a worktree that it cannot see. */
void git_guard_worktrees(struct sandbox *box);
/* Tells the user of each folder that git needs and that the sandbox does not show. */
void git_name_missing_history(const struct sandbox *box);

#endif
