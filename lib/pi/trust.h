/* Which folders the user trusts, in pi's trust.json. A project's own settings, prompts and servers
 * count only in those. */
#ifndef PI_PI_TRUST_H
#define PI_PI_TRUST_H

#include "base/buf.h"

enum trust { TRUST_UNDECIDED, TRUST_NO, TRUST_YES };

/* While this variable is set, it names the only trusted folder, and trust.json is not read. It
 * makes a decision hold for one program and its children without being stored. */
#define PI_TRUST_VARIABLE "PI_TRUSTED_FOLDER"

/* The nearest decision, from a real path upward. If trust.json is broken it is TRUST_NO, and the
 * reason is appended to *error. */
enum trust pi_trust_of(const char *folder, struct buf *error);
/* Stores a decision on a real path. Returns false after appending the reason to *error. */
bool pi_trust_store(const char *folder, bool trusted, struct buf *error);

#endif
