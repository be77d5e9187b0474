/* The files that a shell command names. */
#ifndef PI_SANDBOX_SCRIPTS_H
#define PI_SANDBOX_SCRIPTS_H

#include "sandbox.h"

/* Makes read-only each file that a word of `command` names, directly or through $PATH. For a
 * stage, exits with status 2 if its program is missing and a tool could make it. For a value from
 * git's config, only programs are protected. */
void scripts_protect(struct sandbox *box, const char *command, bool is_stage);

#endif
