/* The user's folders. Each string that is returned is the caller's to free. */
#ifndef PI_DIRS_H
#define PI_DIRS_H

#include "base/buf.h"
#include "base/list.h"

/* $HOME/rest, $XDG_STATE_HOME/pi-toolkit/rest and $XDG_CONFIG_HOME/pi-toolkit/rest; NULL if
 * no variable gives an absolute path, so that the working directory is never used by accident. */
char *dirs_home(const char *rest);
char *dirs_state(const char *rest);
char *dirs_config(const char *rest);
/* $TMPDIR/rest, or /tmp/rest. */
char *dirs_temporary(const char *rest);
/* $PI_CODING_AGENT_DIR/rest, or ~/.pi/agent/rest; NULL if that needs a home and there is none. */
char *dirs_pi(const char *rest);
/* A copy of path in which a leading ~ is the home directory; NULL if there is none. */
char *dirs_expand(const char *path);
/* The same, and a relative path is joined to the working directory. Never NULL. */
char *dirs_absolute(const char *path);
/* The same, but joined to `folder` unless that is NULL. */
char *dirs_absolute_in(const char *folder, const char *path);
char *dirs_join(struct span folder, const char *rest);
/* The part of a tidy path that names its parent; empty for the root or a bare name. */
struct span dirs_parent(struct span path);
/* The part of a real path that names the root of its git repository; empty if there is none. */
struct span dirs_repository(const char *path);
/* The names in a folder, in no order and without . and .., for list_release_with_items(). A NULL
 * folder has none. Sets errno, to 0 unless the folder could not be opened. */
struct list dirs_list(const char *folder);
/* Whether a folder holds a name that does not start with a dot. */
bool dirs_has_visible_names(const char *folder);

#endif
