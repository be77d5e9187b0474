/* The files that a shell command names. */
#ifndef PI_SANDBOX_SCRIPTS_H
#define PI_SANDBOX_SCRIPTS_H

#include "sandbox.h"

/* Adds the words of a shell command to *words, which owns them, less the files that it writes.
 * `variables` are as env_set() keeps them, and gain the command's assignments. A word with spaces
 * is read again, up to `depth` times, since it may be the command of an `sh -c`. */
void scripts_split(const char *command, int depth, struct list *variables, struct list *words);

/* Makes read-only each file that a word of `command` names, directly or through $PATH. For a
 * stage, exits with status 2 if its program is missing and a tool could make it. For a value from
 * git's config, only programs are protected. */
void scripts_protect(struct sandbox *box, const char *command, bool is_stage);

#endif
