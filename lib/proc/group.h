/* A process group that dies with its owner. A watcher process, pi-watch, holds one end of a pipe
 * from the owner and kills the group when that closes, as it does even after SIGKILL. In return
 * the owner's reactor replaces a watcher that is killed, so an open group must not move. */
#ifndef PI_GROUP_H
#define PI_GROUP_H

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

#include "proc/reactor.h"

/* Between SIGTERM and SIGKILL. */
enum { GROUP_GRACE_MS = 2000 };

/* What the owner gets when the group was stopped for using the terminal. */
#define GROUP_WANTS_TERMINAL SIGURG

struct group {
	pid_t id;   /* `home`, until a spawn with `new_session` founds another */
	pid_t home; /* the group that the watcher is in */
	pid_t watcher;
	struct watch owner_pipe;
	int linger_ms;
	bool relay;
};

/* Forks the watcher, so call it while the process is small. It waits linger_ms between the
 * owner's death and the kill. While it is in the group, it passes the terminal's signals (INT,
 * TSTP, TTIN, TTOU) on to the owner if `relay` is set. Returns -1 with errno set on failure. */
int group_open(struct group *group, int linger_ms, bool relay);
void group_signal(const struct group *group, int signal_number);
/* Lets the session that a spawn founded live on unwatched, so that the next spawn may found one. */
void group_let_go(struct group *group);
/* Both end and reap the watcher: the first kills the members, the second lets them live on. */
void group_kill(struct group *group);
void group_disown(struct group *group);

#endif
