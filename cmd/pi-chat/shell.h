/* A line that starts with "!": pi-tool runs it, and the transcript gets it with its output. */
#ifndef PI_CHAT_SHELL_H
#define PI_CHAT_SHELL_H

#include "place.h"

/* Starts as { 0 }. */
struct shell {
	struct job *job; /* NULL when no command runs */
	json_t *message; /* for the transcript, so far without its outcome */
};

/* `line` is without its first "!". After a second one, the model is not shown the command. */
void shell_start(struct shell *shell, struct place *place, struct screen *screen, struct span line);
/* Call it after each reactor_wait(). */
void shell_attend(struct shell *shell, struct place *place, struct screen *screen);
void shell_interrupt(const struct shell *shell);
void shell_release(struct shell *shell);

#endif
