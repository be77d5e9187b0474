/* The user's running agents: a file for each in the state folder, which counts while its run
 * holds a lock on it. Without a writable state folder an agent still runs, but unlisted. */
#ifndef PI_REGISTRY_H
#define PI_REGISTRY_H

#include "json/json.h"

struct registration {
	char *path;
	int fd;
};

#define REGISTRY_RUNNING "running"

void registry_enter(struct registration *registration, const char *session_path,
		    const char *directory);
/* The same in another registry than the state folder's. */
void registry_enter_in(struct registration *registration, const char *folder,
		       const char *session_path, const char *directory);
void registry_leave(struct registration *registration);
/* A new object of {cwd, pid} by session path. Paths keep their bytes, valid UTF-8 or not. Removes
 * the entries of crashed processes. Frees `folder`, which may be NULL. */
json_t *registry_list_new(char *folder);

/* The folder with a link to each session whose calls were deferred, until a run of it succeeds. */
#define REGISTRY_WAITING "waiting"
void registry_note_waiting(const char *session_path, bool waits);

#endif
