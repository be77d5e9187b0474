/* The files that an undo or redo removed or overwrote. */
#ifndef PI_CHECKPOINT_SAVED_H
#define PI_CHECKPOINT_SAVED_H

#include "runs.h"

/* Prints a record for each, oldest first; or, given an id, that file's content. */
int saved_show(const struct runs *runs, const char *id);

#endif
