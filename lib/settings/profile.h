/* Profiles: files of settings, one a line, as pi-profile(5) describes them. */
#ifndef PI_PROFILE_H
#define PI_PROFILE_H

#include "settings/settings.h"

#define DEFAULT_PROFILE "default"
/* For --subagent: no profile, but the agent's own options. */
#define ROLE_SELF "self"

/* Whether it is one of this user's named profiles, rather than a path. */
bool profile_is_name(const char *reference);
bool profile_exists(const char *reference);
/* Makes each value of --profile and --subagent a name or an absolute path. */
void profile_resolve_flag(struct settings *flags);
/* Adds its settings, and those of the profiles that it includes. Returns false after appending the
 * file, the line and the fix to *error. */
bool profile_read(const char *reference, struct settings *settings, struct buf *error);
/* Puts its first comment line, without the #, in *out, which is empty. */
void profile_add_first_comment(const char *reference, struct buf *out);
/* Appends settings as a profile whose comments say where each came from. */
void profile_write(const struct settings *settings, struct buf *out);

#endif
