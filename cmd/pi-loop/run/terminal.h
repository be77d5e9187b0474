/* Job control for a run whose stages live in a background group: Ctrl-Z stops them too, and they
 * can borrow the terminal to ask a question. */
#ifndef PI_LOOP_TERMINAL_H
#define PI_LOOP_TERMINAL_H

#include <termios.h>

#include "run/halt.h"

struct terminal {
	struct halt *halt;
	const struct group *observers;
	int fd;         /* -1 without a controlling terminal */
	pid_t borrower; /* the group that was last lent the terminal */
	struct termios modes;
};

/* From now on, a stage that is stopped for using the terminal is lent it. */
void terminal_open(struct terminal *terminal, struct halt *halt, const struct group *observers);
/* Does nothing unless we are in the foreground. */
void terminal_lend(struct terminal *terminal);
void terminal_reclaim(struct terminal *terminal);

#endif
