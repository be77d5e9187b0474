/* The calls that go on in the background. Each has a record in FILE.d/jobs until the model has been
 * told of its end. While it runs, it also has a named pipe there, which the pi-loop that started it
 * reads. So a record whose pipe has no reader belongs to a call that has ended. */
#ifndef PI_SESSION_JOBS_H
#define PI_SESSION_JOBS_H

#include "session/dir.h"

/* Stores a record, {key, toolCallId, command, kind, log?, ...}, in place of any with that key. */
bool session_jobs_save(const struct session_dir *dir, const json_t *job, struct buf *error);
/* Makes the call's pipe. Returns a descriptor that a cancel makes readable, or -1. */
int session_jobs_open_pipe(const struct session_dir *dir, const json_t *job);
/* A new array of the records of the calls that run, or of those that have ended; oldest first. */
json_t *session_jobs_list(const struct session_dir *dir, bool running);
/* False if the call has ended. */
bool session_jobs_cancel(const struct session_dir *dir, const json_t *job);
void session_jobs_remove(const struct session_dir *dir, const json_t *job);
/* A new record with only what a user is shown: {toolCallId, command, kind, log}. */
json_t *session_jobs_describe(const json_t *job);

#endif
