/* What a command in the sandbox gets. pi-sandbox builds one of these and keeps it to the end, so
 * the strings made on the way are never freed. */
#ifndef PI_SANDBOX_SANDBOX_H
#define PI_SANDBOX_SANDBOX_H

#include <sys/types.h>

#include "base/buf.h"
#include "triggers.h"
#include "view.h"

struct sandbox {
	struct view view;
	char *directory;
	char *home;               /* real; NULL if there is none */
	char *private_folder;     /* see session/private.h */
	const char *session;      /* or NULL */
	const char *path;         /* $PATH as the user has it */
	const char *tool_path;    /* $PI_TOOL_PATH inside */
	struct triggers triggers; /* as they were at the start */
	struct list writable;     /* the real paths that were granted for writing */
	struct list absent;       /* paths that would be protected if they existed */
	struct list variables;    /* the names from env:NAME */
	struct list settings;     /* more variables, as NAME=VALUE */
	struct list hosts;        /* from net:HOST */
	bool network, may_use_landlock;
	bool is_trial; /* for --check: the project is read-only, so nothing in it needs protection
			*/
	bool overrides_owner; /* root is working in another user's project */
};

/* With a network, a cache that can be read but not filled would stop every download. Such a cache
 * is left out, and the private home gets one of its own. */
static inline bool sandbox_has_network(const struct sandbox *box)
{
	return box->network || box->hosts.count;
}

void sandbox_grant_write(struct sandbox *box, const char *path);
/* box->writable, ending in NULL. */
const char *const *sandbox_writable(const struct sandbox *box);
/* Makes a path read-only. If it is missing and a tool could make it, adds it to box->absent. */
void sandbox_protect(struct sandbox *box, const char *path);
/* The path of a subfolder of the private folder, which is made if it is missing. */
char *sandbox_private(const struct sandbox *box, const char *name);
/* Gives a file in such a subfolder its content. */
void sandbox_write(const char *folder, const char *name, struct span content, mode_t mode);
/* Says a line on stderr, and adds it to one of the files of notes in a private folder. */
void sandbox_note(const char *private_folder, const char *name, const char *line);
/* Makes a place show in the private folder `around`: by a link to `target`, or with NULL by an
 * empty file or folder to mount it on. */
void sandbox_make_way(const struct place *around, const struct place *place, const char *target);

#endif
