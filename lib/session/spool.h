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
#define SPOOL_CHANGES SPOOL_APPEND "|" SPOOL_REPLACE

/* In the name of a message whose sender may ask how its run ended. */
#define SPOOL_AWAITED "-awaited."

enum { SPOOL_NAME_SIZE = 64, SPOOL_KEY_MAX = 120 };

/* Takes messages, a line each: for a queue each is an item, for a change they make one. Returns
 * how many items are now on disk; errno says why there are no more. Rings WAKE_PIPE. */
size_t spool_add(const struct session_dir *dir, const char *kind, struct span messages);
/* Queues one message whose run is to note its end, and gives its name. With a `key` that came
 * before, even if that message was delivered long ago, it gives the first one's name. */
bool spool_add_awaited(const struct session_dir *dir, const char *queue, struct span message,
		       const char *key, char name[SPOOL_NAME_SIZE]);
bool spool_has(const struct session_dir *dir, const char *name);
/* A new array of the names of those items whose kind is among "a|b", oldest first.
 * NULL if the spool cannot be read. */
json_t *spool_list(const struct session_dir *dir, const char *kinds, struct buf *error);
const char *spool_kind(const char *name);
/* An item that is not there has no content. */
bool spool_read(const struct session_dir *dir, const char *name, struct buf *content,
		struct buf *error);
/* An item that is not there counts as removed. */
bool spool_remove(const struct session_dir *dir, const char *name, struct buf *error);
bool spool_clear(const struct session_dir *dir, const char *kinds, struct buf *error);
/* How many steering and follow-up messages wait; -1 if that cannot be told. */
long spool_count_messages(const struct session_dir *dir);

#endif
