/* The log of what `write` and `edit` did, which all sessions share. It lets an undo tell its own
 * command's changes from those that another session made meanwhile. There is a file for each day on
 * which a session with --checkpoint runs a command. Without the log, an undo only names more files
 * as perhaps not the agent's, so no failure is an error. */
#ifndef PI_EDIT_LOG_H
#define PI_EDIT_LOG_H

#include "json/json.h"

enum { MS_A_DAY = 86400 * 1000 };

/* Makes the files of today and tomorrow, so that sessions log their edits. */
void edit_log_turn_on(void);
/* Before a call: adds an edit of an absolute path to the array *edits, which starts as NULL. */
void edit_log_begin(json_t **edits, const char *session_path, const char *path);
/* After the calls: logs those edits, and drops the array. */
void edit_log_end(json_t **edits);

/* A new object whose keys are the real paths that other sessions edited between two times. */
json_t *edit_log_read(json_int_t start_ms, json_int_t end_ms, const char *session_path);

#endif
