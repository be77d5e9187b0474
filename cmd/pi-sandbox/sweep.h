/* Setting aside what a tool made that could run outside the sandbox. Each function says on stderr
 * what it did, and returns false if it failed. */
#ifndef PI_SANDBOX_SWEEP_H
#define PI_SANDBOX_SWEEP_H

#include "base/buf.h"
#include "sandbox.h"

/* Appends the triggers that exist now, as pairs, for the functions below to take as `before`. */
void sweep_note(const struct sandbox *box, struct buf *before);
/* Sets aside every trigger in the `writable` folders that is new. */
bool sweep_all(struct span before, const struct list *writable);
/* The same for one .pi folder. */
bool sweep_pi_folder(struct span before, const char *path);
/* Moves what lies at a real path out of the way, if anything does. */
bool sweep_set_aside(const char *path, const char *why);

#endif
