/* The folder that a sandbox keeps for a session: the private home and /tmp, and notes for the run.
 * It is FILE.d/sandbox, or, for a session inside the project, a folder in the state folder that
 * FILE.d/sandbox links to. Each string that is returned is the caller's to free. */
#ifndef PI_SESSION_PRIVATE_H
#define PI_SESSION_PRIVATE_H

#include <stdbool.h>

/* Names in the private folder. */
#define PRIVATE_HOME "home"
#define PRIVATE_TMP "tmp"
/* Tools can read this folder, at the same path as programs outside. */
#define PRIVATE_OUTPUTS "outputs"
/* A line for each connection that the proxy refused. */
#define PRIVATE_REFUSED "refused"
/* A line for each protected file that a tool changed under Landlock. */
#define PRIVATE_CHANGED "changed"

/* The PATH for sandboxed commands, where it differs from that of the programs outside. */
#define SANDBOX_PATH_VARIABLE "PI_SANDBOX_PATH"

/* Names in sandbox_state_path(). */
#define SANDBOX_FOLDERS "private"
#define SANDBOX_RECORDS "records"
#define SANDBOX_SET_ASIDE "set-aside"

/* A folder for the state of all this user's sandboxes. NULL if there is no state folder. */
char *sandbox_state_path(const char *name);

/* The real path of a session's private folder, or NULL if there is none. */
char *session_private_path(const char *session_path);
/* The same, but makes the folder: in FILE.d, or in the state folder if `elsewhere`. With a NULL
 * session it makes one that the caller must remove. NULL with errno set on failure. */
char *session_private_make(const char *session_path, bool elsewhere);
/* Whether the home in a private folder holds files other than caches. */
bool private_has_files(const char *private_path);
/* Keeps private_sweep() away from the folder until this process ends, and notes its session
 * (optional) there. */
void private_mark_in_use(const char *private_path, const char *session_path);
/* Removes the private folders in the state folder whose sessions are gone, except those that are in
 * use or whose home has files. `own_path` (optional) is the one that this process uses. */
void private_sweep(const char *own_path);

#endif
