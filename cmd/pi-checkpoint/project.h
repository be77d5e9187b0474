/* Which folder an undo may change. A session that was copied with its project still names the
 * original's folder, and must not change it. */
#ifndef PI_CHECKPOINT_PROJECT_H
#define PI_CHECKPOINT_PROJECT_H

#include "store.h"

/* Makes the store work on the folder that now stands for the run's directory. Exits with status 1
 * if that can't be told. */
void project_enter(struct store *store, const json_t *run, const char *session_path);

#endif
