/* A program run for a call. It has a session of its own, so it has no terminal and can be ended
 * with all that it started: on a timeout, on an abort, and when we die. */
#ifndef PI_TOOL_COMMAND_H
#define PI_TOOL_COMMAND_H

#include "output/capture.h"

enum command_end {
	COMMAND_EXITED,
	COMMAND_NOT_STARTED,
	COMMAND_TIMED_OUT,
	COMMAND_ABORTED,
	COMMAND_NOT_NEEDED, /* take_output had enough */
};

struct command {
	const char *const *argv;
	const char *cwd;   /* optional */
	struct span input; /* NO_SPAN: /dev/null */
	bool merge_stderr;
	double timeout_s; /* 0: the user's default */

	/* Optional: gets the output as it comes, in place of `output`. False ends the command. */
	bool (*take_output)(struct command *command, struct span bytes);
	/* Reported as it grows, less often as time goes on. */
	struct capture output;

	/* The outcome. */
	enum command_end end;
	int start_errno, exit_code;
	struct span stderr_tail;
	struct job *job;
};

/* Leaves signals caught, and a watcher process running for the next command. */
void command_run(struct call *call, struct command *command);
/* True after an exit with status 0. Otherwise adds what happened to the call's text. */
bool command_succeeded(struct call *call, const struct command *command);
void command_release(struct command *command);
/* Before the process exits. */
void command_dismiss_watcher(void);

#endif
