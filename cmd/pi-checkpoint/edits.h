/* The log of what `write` and `edit` did, which all sessions share. It lets an undo tell its own
 * command's changes from those that another session made meanwhile. There is a file for each day.
 */
#ifndef PI_CHECKPOINT_EDITS_H
#define PI_CHECKPOINT_EDITS_H

#include "store.h"

enum author { AUTHOR_US, AUTHOR_OTHER, AUTHOR_BOTH };

/* Logs the changes of a step that ran no command. */
void edits_log(const struct store *store, const char *session_path, const json_t *step,
	       const struct listing *changes);
/* A new object that has, by absolute path, what other sessions did during the step. */
json_t *edits_during(const json_t *step, const char *session_path);
/* Who changed a path from `before` to `after`. */
enum author edits_author(const json_t *edits, const struct store *store, const struct item *before,
			 const struct item *after);

#endif
