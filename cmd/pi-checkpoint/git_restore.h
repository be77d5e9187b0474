/* Putting a repository back: the index entry by entry, the branches, tags and stashes, and HEAD. */
#ifndef PI_CHECKPOINT_GIT_RESTORE_H
#define PI_CHECKPOINT_GIT_RESTORE_H

#include "git_state.h"

/* Carries out what git_state_check() gave. Call it before the files are restored, which may move a
 * repository. */
void git_restore(const struct plan *plan, const struct git_change *changes);

#endif
