/* What git needs inside the sandbox, and what of git's a tool must not change. */
#ifndef PI_SANDBOX_GIT_H
#define PI_SANDBOX_GIT_H

#include "sandbox.h"

/* Makes the working directory's repository writable, and the rest of its work tree readable. */
void git_grant_repository(struct sandbox *box);
/* Makes box->triggers read-only, with the files that they name. */
void git_protect_all(struct sandbox *box);
/* Makes the folder that the user's own core.hooksPath names readable. */
void git_show_hooks(struct sandbox *box);
/* Puts the user's name, address, ignore patterns and attributes in the private home. */
void git_furnish(struct sandbox *box);

#endif
