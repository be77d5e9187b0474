/* The full sandbox: namespaces and mounts, made by bwrap. */
#ifndef PI_SANDBOX_BUBBLEWRAP_H
#define PI_SANDBOX_BUBBLEWRAP_H

#include "base/buf.h"
#include "sandbox.h"

/* Starts a keeper for `command`, and returns the socket to it once it is ready. On failure
 * returns -1, with the reason appended to *error. */
int bubblewrap_start(const struct sandbox *box, const struct list *command, struct buf *error);
/* Removes the scratch folders of this process's overlays. */
void bubblewrap_tidy(const struct sandbox *box);

#endif
