/* Which settings a run has, and where it runs; pi's own files, in pi_setup.h, are one source. Those
 * that may fail return 0, or the exit status after appending the reason to *error. */
#ifndef PI_AGENT_SETUP_H
#define PI_AGENT_SETUP_H

#include "session/dir.h"
#include "session/path.h"
#include "session/session.h"
#include "settings/settings.h"

struct setup {
	struct settings settings; /* the profile's, then those stored, then the flags */
	struct settings profile;  /* the first of those alone */
	char *profile_name;       /* as it is remembered; NULL if there is none */
	bool is_default_profile;
	char *directory;
	ino_t directory_inode; /* differs once another directory has taken that name */
};

/* As session_path_choose(), but -c takes the latest session of the directory that -C names. */
char *setup_choose_session(const struct session_options *options, const struct settings *flags,
			   struct buf *error);
/* Reads the settings for a session, and enters their directory. `path` is NULL for a new session.
 * `origin` is the directory that the flags were typed in. */
int setup_read(struct setup *setup, const struct settings *flags, const char *path,
	       const struct session_dir *dir, const char *origin, struct buf *error);
/* The same, but it opens and closes FILE.d, which drops any lock that this process has there. */
int setup_preview(struct setup *setup, const struct settings *flags, const char *path,
		  const char *origin, struct buf *error);
/* Stores what --profile or --no-profile said. Hold presence_lock(). */
int setup_remember_profile(const struct setup *setup, const char *path,
			   const struct session_dir *dir, struct buf *error);
/* A new {profile, directory, guards}, for a later run to compare itself with. */
json_t *setup_describe(const struct setup *setup);
/* Says on stderr what `now`, from setup_describe(), lacks of the last run. */
void setup_warn_of_losses(const json_t *last_run, const json_t *now, const json_t *header);
void setup_release(struct setup *setup);

#endif
