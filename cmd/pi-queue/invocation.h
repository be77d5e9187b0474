/* What the command line asked of pi-queue. */
#ifndef PI_QUEUE_INVOCATION_H
#define PI_QUEUE_INVOCATION_H

#include "base/list.h"
#include "session/spool.h"

struct invocation {
	const char *command, *session, *key, *from;
	bool follow_up, json, quiet, newest, notify, wait;
	struct list attached;
	struct list words; /* after the command */
	char *path;
	struct session_dir dir;
	bool is_new;           /* the session did not exist */
	struct buf near_names; /* if so, "; did you mean ...?" or nothing */
};

static inline const char *chosen_queue(const struct invocation *args)
{
	return args->follow_up ? SPOOL_FOLLOW_UP : SPOOL_STEER;
}

#endif
