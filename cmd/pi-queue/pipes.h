/* The reading side of the two named pipes. Each line that arrives is spooled as a message. */
#ifndef PI_QUEUE_PIPES_H
#define PI_QUEUE_PIPES_H

#include "commands.h"
#include "proc/reactor.h"

struct pipe_reader {
	struct watch watch;
	const struct session_dir *dir;
	const char *queue;
	struct buf line, messages; /* the line so far; the lines before it, not yet spooled */
	bool overlong, rung;
};

struct pipes {
	struct pipe_reader readers[2];
};

/* Makes the pipes if they are missing. Exits on failure, as pipes_open() does. */
void pipes_create(const struct session_dir *dir);
void pipes_open(struct pipes *pipes, const struct session_dir *dir);
/* Spools what the pipes hold now. True if a ring or a line has arrived since the last call. */
bool pipes_drain(struct pipes *pipes);
void pipes_close(struct pipes *pipes);

#endif
