/* How an agent finds the accounts of the agent above it when its environment was cleared, as by
 * `env -i`. The agent above keeps their description in an open file that has no name. Only Linux
 * can show such a file, so elsewhere nothing is found. */
#ifndef PI_LOOP_ANCESTOR_H
#define PI_LOOP_ANCESTOR_H

#include "session/dir.h"

/* Replaces what this process offers to the agents beneath it. */
void ancestor_offer(const struct session_dir *dir, struct span text);
/* Appends what the nearest pi-loop among this process's ancestors offers, if anything. */
void ancestor_read_offer(struct buf *text);

#endif
