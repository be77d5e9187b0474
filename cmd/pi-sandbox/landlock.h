/* The weaker sandbox, which needs no namespace: Landlock for files and signals, and a seccomp
 * filter for the rest. */
#ifndef PI_SANDBOX_LANDLOCK_H
#define PI_SANDBOX_LANDLOCK_H

#include "sandbox.h"

/* Starts a keeper for `command`, and returns the socket to it once it is ready. Exits with status 2
 * if Landlock can't give what the sandbox promises. */
int landlock_start(const struct sandbox *box, const struct list *command);

#endif
