/* The variables that a command in the sandbox gets. */
#ifndef PI_SANDBOX_ENVIRONMENT_H
#define PI_SANDBOX_ENVIRONMENT_H

#include "sandbox.h"

/* The whole environment, as NAME=VALUE. `home` is the value of HOME; `temporary` that of TMPDIR,
 * or NULL. */
struct list environment_make(const struct sandbox *box, const char *home, const char *temporary);

#endif
