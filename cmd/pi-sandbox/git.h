/* What git needs inside the sandbox, and what of git's a tool must not change. */
#ifndef PI_SANDBOX_GIT_H
#define PI_SANDBOX_GIT_H

#include "sandbox.h"

/* Makes the working directory's repository writable, and the rest of its work tree readable. */
void git_grant_repository(struct sandbox *box);
/* Finds the triggers in all that is writable, and makes them read-only. */
void git_protect_all(struct sandbox *box);
/* Puts the user's name, address and ignore patterns in the private home. */
void git_show_identity(struct sandbox *box);

#endif
