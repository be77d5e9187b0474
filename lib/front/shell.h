/* A shell command of the user's own. pi-tool runs it, outside any gate or sandbox, and the
 * transcript gets the command with its output. */
#ifndef PI_FRONT_SHELL_H
#define PI_FRONT_SHELL_H

#include "front/front.h"

/* Starts as { 0 }. */
struct shell {
	struct job *job; /* NULL when no command runs */
	json_t *message; /* for the transcript, so far without its outcome */
	json_t *result;  /* pi-tool's, once it has come */
	bool was_signalled, has_ended;
};

/* The model is not shown a command that `is_private`. With `deltas`, each update has only the new
 * output, as "delta". */
bool shell_start(struct shell *shell, struct front *front, struct span command, bool is_private,
		 bool deltas, struct buf *error);
/* pi-tool's next update as a new reference. NULL if there is none yet, or the command has ended. */
json_t *shell_next_update(struct shell *shell);
void shell_signal(struct shell *shell, int signal_number);
/* Stores a command that has ended. Returns its new {output, exitCode, ...}, or NULL after appending
 * the reason to *error. */
json_t *shell_store(const struct shell *shell, struct front *front, struct buf *error);
void shell_release(struct shell *shell);

#endif
