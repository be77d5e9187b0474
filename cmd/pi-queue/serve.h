/* The two ways to hold the pipes open. Each returns the exit status. */
#ifndef PI_QUEUE_SERVE_H
#define PI_QUEUE_SERVE_H

#include "mailbox.h"

/* The queue stage: answers take and ack on stdin. With `notify`, also prints a queue_update
 * whenever the queues change. */
int serve_requests(const struct session_dir *dir, bool notify);
int serve_until_message(const struct session_dir *dir);

#endif
