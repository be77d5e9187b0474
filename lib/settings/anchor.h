/* A typed command that is to run in another directory. */
#ifndef PI_SETTINGS_ANCHOR_H
#define PI_SETTINGS_ANCHOR_H

#include "base/buf.h"

/* Appends the command, with `folder` put before each word that names a file in that folder. */
void anchor_command(struct buf *out, const char *command, const char *folder);

#endif
