/* The one way to start a program. The child has default signals, an empty mask and only the
 * descriptors named here. */
#ifndef PI_PROCESS_H
#define PI_PROCESS_H

#include "base/buf.h"
#include "proc/group.h"

enum { SPAWN_FD_COUNT = 4 };

struct spawn {
	const char *const *argv; /* argv[0] is looked up on its PATH unless it has a slash */
	/* What becomes the child's descriptors 0 to 3. Left 0, each of the first three is inherited
	 * and the fourth is closed. */
	int fds[SPAWN_FD_COUNT];
	const char *const *env; /* optional: NAME=VALUE settings over our own, ending in NULL */
	const char *cwd;        /* optional */
	struct group *group;    /* the group to join; NULL for our own */
	bool new_session; /* instead found a session, with no terminal, that `group` then watches */
	int terminal;     /* optional: a pseudo-terminal that the new session has as /dev/tty */
};

/* Returns the child's id, which the caller reaps, or -1 with errno set if it could not start. */
pid_t spawn(const struct spawn *how);
/* A wait status as the shell reports it: the exit code, or 128 + the signal. */
int spawn_exit_code(int wait_status);

#endif
