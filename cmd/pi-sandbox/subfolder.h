/* In a subfolder, the rest of the work tree is read-only. `git checkout` passes over the files that
 * it cannot write there, and exits with status 0. A hook of ours switches back, and fails. */
#ifndef PI_SANDBOX_SUBFOLDER_H
#define PI_SANDBOX_SUBFOLDER_H

#include "sandbox.h"

/* `hooks` is the folder of the repository's own hooks, which go on running. */
void subfolder_guard(struct sandbox *box, const char *top, const char *git_dir, const char *hooks);

#endif
