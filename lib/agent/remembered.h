/* What a session remembers of its flags, in FILE.d/settings.json: its profile, its guards, and the
 * options of a run that waits for approval. Some of these run commands, so they count only in the
 * very folder that they were stored in; see session_dir_seal(). */
#ifndef PI_AGENT_REMEMBERED_H
#define PI_AGENT_REMEMBERED_H

#include "session/dir.h"
#include "session/session.h"
#include "settings/settings.h"

struct remembered {
	json_t *stored;
	bool is_sealed;
	bool is_adopted; /* the guards could not be trusted, and this run's flags name them again */
	struct settings kept; /* the profile and the guards, as this run's flags leave them */
};

bool remembered_read(struct remembered *remembered, const char *session,
		     const struct session_dir *dir, struct buf *error);
/* A borrowed member of what is stored; NULL if the folder was copied or came from elsewhere. */
json_t *remembered_get(const struct remembered *remembered, const char *name);
void remembered_release(struct remembered *remembered);

/* Fills remembered->kept. Returns false if a guard can't be had and the flags neither name it nor
 * drop it. The error then has the command to type. */
bool remembered_apply_flags(struct remembered *remembered, const struct settings *flags,
			    const char *session, struct buf *error);
/* The same check for the guards that the session file mentions, in case it has lost its folder. */
bool remembered_covers_file(struct remembered *remembered, const struct settings *flags,
			    const struct session *session, struct buf *error);
/* Adds to `settings` what remember_for_prompt() stored. */
bool remembered_read_for_prompt(const struct remembered *remembered, const struct settings *flags,
				struct settings *settings, struct buf *error);
/* A new object with the guards that are kept, for the session file to mention; NULL if none. */
json_t *remembered_describe(const struct remembered *remembered);

/* Those that store take presence_lock() themselves. */
/* For a run that begins in `directory`. Forgets an earlier pause unless `calls_wait`. */
bool remember_guards(const struct remembered *remembered, const struct session *session,
		     const struct session_dir *dir, const char *directory, bool calls_wait,
		     struct buf *error);
/* Stores one member for remembered_get(), and steals its value. NULL removes the member. */
bool remember_new(const struct session_dir *dir, const char *name, json_t *value,
		  struct buf *error);
/* For a setting with SETTING_FOR_PROMPT: every later run has this value, until NULL is stored. */
bool remember_for_prompt(const struct session_dir *dir, enum setting_id id, const char *value,
			 struct buf *error);
/* A new object for the settings.json of a fork. The fork is trusted only if its source is. */
json_t *remembered_for_fork(const struct session *source, const struct session_dir *source_dir,
			    const struct session_dir *fork_dir, struct buf *error);

#endif
