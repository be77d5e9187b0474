/* A session's two queues: the spool holds the messages, and a named pipe for each queue takes
 * typed lines and wakes whoever reads it. */
#ifndef PI_QUEUE_MAILBOX_H
#define PI_QUEUE_MAILBOX_H

#include "session/spool.h"

enum { MESSAGE_SIZE_MAX = 16 * 1024 * 1024 };

/* Spools a message, which it steals. Returns 0, or -1 with errno set. */
int mailbox_add_new(const struct session_dir *dir, const char *queue, json_t *message);
int mailbox_add_text(const struct session_dir *dir, const char *queue, struct span text);
/* spool_list(), which exits if it fails. */
json_t *mailbox_list(const struct session_dir *dir, const char *queues);
/* A new reference to a spooled message. NULL if it has gone; exits if it can't be read. */
json_t *mailbox_read(const struct session_dir *dir, const char *id);
/* Wakes the pipe's reader, and says whether there is one. */
bool mailbox_ring(const struct session_dir *dir, const char *queue);

#endif
