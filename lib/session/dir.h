/* FILE.d, the folder beside a session: its locks, settings and control socket. */
#ifndef PI_SESSION_DIR_H
#define PI_SESSION_DIR_H

#include "session/lock.h"
#include "json/json.h"

/* Bytes of FILE.d/lock. */
enum {
	LOCK_RUN,   /* held for a whole run */
	LOCK_DOOR,  /* held briefly to start or end a run, or to act knowing that neither happens */
	LOCK_SPOOL, /* held to add to the spool */
	LOCK_SERVE, /* held for the life of a `pi-loop --serve` */
	LOCK_ENDING, /* held by a run that will take no more messages */
};

/* The named pipe on which an idle server sleeps. */
#define WAKE_PIPE "wake"
/* The socket on which a run answers pi-ctl. */
#define CONTROL_SOCKET "control"
/* A server's socket, on which whoever connects gets the events of its next run. */
#define NEXT_RUN_SOCKET "next-run"

struct session_dir {
	int fd, lock_fd; /* -1 if the folder is missing and was not to be created */
};

/* Refuses a path that holds something other than a session. Returns -1 after appending the reason
 * to *error. */
int session_dir_open(struct session_dir *dir, const char *session_path, bool create,
		     struct buf *error);
void session_dir_close(struct session_dir *dir);

/* What `pi-ctl set` stored: a new object, or NULL with the reason appended to *error. */
json_t *session_dir_settings(const char *session_path, struct buf *error);
int session_dir_save_settings(const struct session_dir *dir, const json_t *settings);
/* What the latest run noted about itself: a new object, empty if there was no run. A note that
 * could not be stored reads as {"status":1,"statusLost":true}. Hold LOCK_DOOR for both. */
json_t *session_dir_last_run(const struct session_dir *dir);
void session_dir_note_run_new(const struct session_dir *dir, json_t *run);

/* A new string that only this very folder has: no copy, archive or checkout of it does. What is
 * stored with it is known to come from this user. NULL if there is none, and none is to be or can
 * be created. */
json_t *session_dir_seal(const struct session_dir *dir, bool create);
/* Whether the object's "seal" is this folder's. */
bool session_dir_sealed(const struct session_dir *dir, const json_t *object);

bool session_dir_is_served(const struct session_dir *dir);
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
