/* A command that goes on after its call's result. */
#ifndef PI_TOOL_BACKGROUND_H
#define PI_TOOL_BACKGROUND_H

#include "command.h"

enum { BACKGROUND_MAX = 16, LOG_MAX_MIB = 64 };

struct background {
	struct command command;
	struct timeouts timeouts;
	char *log_path;
	int log_fd, log_errno;
	size_t logged;
	struct buf tail;
	struct buf held; /* output that is not in the log yet */
};

/* Sends the result, which names a new log, and makes the command write there. `kind` is "job" or
 * "service". What the call reports from here on is its "ended" record. */
bool background_begin(struct background *background, struct call *call, const char *kind);
/* After command_run(): ends what the command left behind, and puts the end of the log in the
 * command's output. False, with a note for the call, if the log cut the command short. */
bool background_end(struct background *background, struct call *call);

#endif
