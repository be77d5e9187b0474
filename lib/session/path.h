/* Which file a session is. Every path returned is absolute and the caller's to free; NULL comes
 * with the reason appended to *error. */
#ifndef PI_SESSION_PATH_H
#define PI_SESSION_PATH_H

#include "base/buf.h"
#include "base/options.h"

struct session_options {
	const char *session;
	bool continue_latest, no_session;
	bool or_latest_of_pi; /* -c takes pi's latest session, if that is newer than ours */
};

extern const struct option session_option_table[];

/* What -s means: a path, a name under the state folder, or the id of one of pi's sessions. */
char *session_path_of(const char *name_or_path, struct buf *error);
/* Where pi keeps the sessions of a directory. NULL, with no error, if there is no home. */
char *session_path_folder_of_pi(const char *directory);
/* A name that no session has yet. */
char *session_path_new(struct buf *error);
/* For a run: -s, -c in `directory`, a new session, or with --no-session one in a new temporary
 * folder. */
char *session_path_choose(const struct session_options *options, const char *directory,
			  struct buf *error);
/* For commands about an agent: `given` (-s), else $PI_SESSION_FILE, else the one agent running in
 * this directory, else with `or_latest` the one that -c takes, else the same for each folder
 * above in the git project, else the only one running. */
char *session_path_find(const char *given, bool or_latest, struct buf *error);
/* What to give -s for the session: its name if it is in the state folder, else its path. */
struct span session_path_short(const char *path);
/* The same as a quoted word, for a command that a message suggests; see path_as_typed(). */
const char *session_path_as_typed(const char *path);
/* What an exported page is called if nobody names it: not a path, but a name in this directory. */
char *session_path_of_page(const char *path);
/* For a session that does not exist: appends "; did you mean ...?" if others are named much like
 * it, in the state folder or in its own (for a name, in this directory). */
bool session_path_suggest(const char *path, struct buf *out);
/* Makes path the session that -c takes in that directory. */
void session_path_remember(const char *path, const char *directory);
/* Whether the session has a file or a folder. */
bool session_path_exists(const char *path);
/* Whether it lies in the state folder. */
bool session_path_is_named(const char *path);
bool session_path_is_temporary(const char *path);

#endif
