/* FILE.d, the folder beside a session, and every name in it. */
#ifndef PI_SESSION_DIR_H
#define PI_SESSION_DIR_H

#include "json/json.h"

#define DIR_LOCK "lock"
#define DIR_SETTINGS "settings.json"
#define DIR_CHECKPOINTS "checkpoints.json"
#define DIR_CHECKPOINTS_LOCK "checkpoints.lock"
#define DIR_SEAL "seal"
#define DIR_INDEX "index"
#define DIR_UNREAD "unread"
#define DIR_SPOOL "spool"
#define DIR_SPENT "spent"
#define DIR_JOBS "jobs"
#define DIR_LOGS "logs"
#define DIR_KEYS "keys"
#define DIR_WAITS "waits"
#define DIR_TOLD "told"
#define DIR_FORK_DRAFT "fork.draft"
/* The named pipe on which an idle server sleeps. */
#define WAKE_PIPE "wake"
/* The socket on which a run answers pi-ctl. */
#define CONTROL_SOCKET "control"
/* A server's socket, on which whoever connects gets the events of its next run. */
#define NEXT_RUN_SOCKET "next-run"

struct session_dir {
	int fd, lock_fd; /* -1 if the folder is missing and was not to be created */
	char *session_path, *path;
	/* Optional. It is asked again and again while a lock is waited for; true ends the wait. */
	bool (*gives_up)(void *waiter);
	void *waiter;
};

#define SESSION_DIR_NONE ((struct session_dir){ .fd = -1, .lock_fd = -1 })

/* The path of `name` in a session's folder, or with NULL of the folder. The caller frees it. */
char *session_dir_path(const char *session_path, const char *name);
/* If `path` is a session's folder, cuts it down to the path of that session. */
void session_dir_strip(char *path);

/* Refuses a path that holds something other than a session. */
bool session_dir_open(struct session_dir *dir, const char *session_path, bool create,
		      struct buf *error);
/* The same without `create`, for a caller that reads the file itself. */
bool session_dir_look(struct session_dir *dir, const char *session_path, struct buf *error);
void session_dir_close(struct session_dir *dir);
/* False once the folder was removed, renamed or replaced. */
bool session_dir_is_current(const struct session_dir *dir);

/* What `pi-ctl set` stored: a new object, or NULL with the reason appended to *error. */
json_t *session_dir_settings(const char *session_path, struct buf *error);
bool session_dir_save_settings(const struct session_dir *dir, const json_t *settings,
			       struct buf *error);
/* What the latest run noted about itself: a new object, empty if there was no run. A note that
 * could not be stored reads as {"status":1,"statusLost":true}. Hold presence_lock() for both. */
json_t *session_dir_last_run(const struct session_dir *dir);
/* Only its status, reason and errorMessage, which is much quicker. */
json_t *session_dir_last_result(const struct session_dir *dir);
/* A number that changes with every note. */
int64_t session_dir_noted_at(const struct session_dir *dir);
/* The exit status in such a note, when no run is under way: 137 if the run never noted its end. */
int session_dir_status_of(const json_t *run);
void session_dir_note_run_new(const struct session_dir *dir, json_t *run);

/* A new string that only this very folder has: no copy, archive or checkout of it does. What is
 * stored with it is known to come from this user. NULL if there is none, and none is to be or can
 * be created. */
json_t *session_dir_seal(const struct session_dir *dir, bool create);
/* Whether the object's "seal" is this folder's. */
bool session_dir_sealed(const struct session_dir *dir, const json_t *object);

/* DIR_UNREAD exists while the agent has a --queue-cmd that has not read this mailbox. */
void session_dir_mark_unread(const struct session_dir *dir);
/* Makes WAKE_PIPE and returns a non-blocking descriptor that never sees a hang-up, or -1. */
int session_dir_open_wake(const struct session_dir *dir);
/* Wakes the reader of a named pipe in the folder, without waiting. False if there is none. */
bool session_dir_ring(const struct session_dir *dir, const char *pipe);

/* Each returns a descriptor, or -1. One that listens does not block. */
int session_dir_listen(const struct session_dir *dir, const char *name);
int session_dir_connect(const struct session_dir *dir, const char *name);
/* Removes the socket and closes *fd, unless that is -1. */
void session_dir_unlisten(const struct session_dir *dir, const char *name, int *fd);

#endif
