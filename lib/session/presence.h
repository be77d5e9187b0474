/* Who is using a session: a run, a server, or a command that needs the session idle. Every lock in
 * FILE.d is taken here. A lock dies with its holder, and a process never sees its own. */
#ifndef PI_SESSION_PRESENCE_H
#define PI_SESSION_PRESENCE_H

#include <sys/types.h>

#include "session/dir.h"

#define IF_STOPPED "if Ctrl-Z stopped it, resume it with fg"

/* Keeps runs from starting or ending until presence_unlock() or session_dir_close(). */
bool presence_lock(const struct session_dir *dir, struct buf *error);
void presence_unlock(const struct session_dir *dir);
/* presence_lock(), if no run is under way. Returns an exit status: EXIT_BUSY during a run. */
int presence_while_idle(const struct session_dir *dir, struct buf *error);
/* *pid (optional) is the run's process, or 0 if we cannot see it. */
bool presence_is_running(const struct session_dir *dir, pid_t *pid);

/* Returns an exit status: EXIT_BUSY if another run is under way. On success presence_lock() is
 * held, so that the run can listen for pi-ctl before anyone sees the run. */
int presence_begin_run(const struct session_dir *dir, struct buf *error);
/* Call it with presence_lock() held, which it releases. */
void presence_end_run(const struct session_dir *dir);
/* A run stops taking messages before its last look at the queues, and resumes if it finds one. So a
 * sender knows whether this run will take the message. */
void presence_stop_taking(const struct session_dir *dir);
void presence_resume_taking(const struct session_dir *dir);
bool presence_has_stopped_taking(const struct session_dir *dir);

/* False if another process serves the session. */
bool presence_begin_serving(const struct session_dir *dir);
void presence_end_serving(const struct session_dir *dir);
bool presence_is_served(const struct session_dir *dir);

/* For spool.c: one sender at a time adds to the spool. False with errno set. */
bool presence_lock_spool(const struct session_dir *dir);
void presence_unlock_spool(const struct session_dir *dir);

/* A queued message is either offered to a run or cleared, never both. Each claim is false if the
 * other side came first. An offer counts only during a run, so hold presence_lock() to clear. */
bool presence_claim_to_offer(const struct session_dir *dir, const char *message);
bool presence_claim_to_clear(const struct session_dir *dir, const char *message);
void presence_drop_claims(const struct session_dir *dir);

#endif
