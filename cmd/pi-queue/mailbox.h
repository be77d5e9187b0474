/* A session's two queues: the spool holds the messages, and a named pipe for each queue takes
 * typed lines and wakes whoever reads it. */
#ifndef PI_QUEUE_MAILBOX_H
#define PI_QUEUE_MAILBOX_H

#include "session/spool.h"

enum { MESSAGE_SIZE_MAX = 16 * 1024 * 1024 };

/* spool_list(), which exits if it fails. */
json_t *mailbox_list(const struct session_dir *dir, const char *queues);
/* A new reference to a spooled message. NULL if it has gone; exits if it can't be read. */
json_t *mailbox_read(const struct session_dir *dir, const char *id);

#endif
