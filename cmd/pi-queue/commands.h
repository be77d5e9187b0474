/* The commands of pi-queue. Each returns the exit status, or exits with a message. */
#ifndef PI_QUEUE_COMMANDS_H
#define PI_QUEUE_COMMANDS_H

#include "base/list.h"
#include "session/spool.h"

enum { MESSAGE_SIZE_MAX = 16 * 1024 * 1024 };

struct invocation {
	const char *session, *key, *from;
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

/* list.c; queued_ids() is spool_list(), and queued_message() is NULL for a message that has gone */
json_t *queued_ids(const struct session_dir *dir, const char *queues);
json_t *queued_message(const struct session_dir *dir, const char *id);
/* push.c; push_prepare() checks the options and the session's name, before its folder is made */
void push_prepare(struct invocation *args);
int push(struct invocation *args);
/* outcome.c; `before` is from before the spool's item `name` was pushed */
struct before_push {
	off_t size;    /* of the session's file */
	int64_t noted; /* when a run last began or ended */
};
struct before_push outcome_prepare(const struct invocation *args);
int outcome_await(const struct invocation *args, const char *name, struct before_push before);
/* list.c */
int list_messages(struct invocation *args);
int clear_messages(struct invocation *args);
/* serve.c */
int serve_requests(struct invocation *args);
int serve_until_message(struct invocation *args);

#endif
