/* Items that wait on disk for the agent, a file each in FILE.d/spool. An item's name,
 * SEQUENCE.KIND, is also its id: names sort in the order of arrival and never come again. */
#ifndef PI_SPOOL_H
#define PI_SPOOL_H

#include "session/dir.h"

#define SPOOL_STEER "steer"
#define SPOOL_FOLLOW_UP "follow-up"
#define SPOOL_QUEUES SPOOL_STEER "|" SPOOL_FOLLOW_UP
#define SPOOL_APPEND "append"
#define SPOOL_REPLACE "replace"

/* Functions that return int give 0, or -1 with errno set. */

/* The item is on disk on return. */
int spool_add(const struct session_dir *dir, const char *kind, struct span content);
/* A new array of the names of those items whose kind is among "a|b", oldest first.
 * NULL with errno set if the spool cannot be read. */
json_t *spool_list(const struct session_dir *dir, const char *kinds);
const char *spool_kind(const char *name);
int spool_read(const struct session_dir *dir, const char *name, struct buf *content);
int spool_remove(const struct session_dir *dir, const char *name);
/* How many steering and follow-up messages wait; -1 if that cannot be told. */
long spool_count_messages(const struct session_dir *dir);

#endif
