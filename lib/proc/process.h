/* The one way to start a program. The child has default signals, an empty mask and only the
 * descriptors named here. */
#ifndef PI_PROCESS_H
#define PI_PROCESS_H

#include "base/buf.h"
#include "base/list.h"
#include "proc/group.h"
#include "json/json.h"

enum { SPAWN_FD_COUNT = 4 };

struct spawn {
	const char *const *argv; /* argv[0] is looked up on its PATH unless it has a slash */
	/* What becomes the child's descriptors 0 to 3. Left 0, each of the first three is inherited
	 * and the fourth is closed. */
	int fds[SPAWN_FD_COUNT];
	/* Optional changes to our own environment, ending in NULL: NAME=VALUE sets a variable, and
	 * NAME alone unsets one. The last change to a variable wins. */
	const char *const *env;
	const char *cwd;     /* optional: the working directory; if absolute, also its PWD */
	struct group *group; /* the group to join; NULL for our own */
	bool new_session; /* instead found a session, with no terminal, that `group` then watches */
	int terminal;     /* optional: a pseudo-terminal that the new session has as /dev/tty */
};

/* Keeps a list of such changes, which owns its items: see list_release_with_items(). A NULL value
 * unsets the variable. */
void env_set(struct list *changes, const char *name, const char *value);
/* The same for each string in a JSON object, which may be NULL. */
void env_set_all(struct list *changes, json_t *variables);
/* The value that a child with those changes (optional) would see, or NULL. */
const char *env_get(const char *const *changes, const char *name);

/* Returns the child's id, which the caller reaps, or -1 with errno set if it could not start. */
pid_t spawn(const struct spawn *how);
/* A wait status as the shell reports it: the exit code, or 128 + the signal. */
int spawn_exit_code(int wait_status);

#endif
