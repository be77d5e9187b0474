/* Which settings an agent has, where it works, and what its stages find in their environment.
 * Every program that needs to know asks here. Asking changes nothing, in the process or on disk. */
#ifndef PI_AGENT_RESOLVE_H
#define PI_AGENT_RESOLVE_H

#include "agent/remembered.h"
#include "pi/setup.h"
#include "session/dir.h"
#include "session/path.h"
#include "session/session.h"
#include "settings/settings.h"

/* Two lines for each gate, those of the agents above first: the folder that ./ means in its rules,
 * and the file of rules. */
#define GATES_VARIABLE "PI_GATES"
#define MAX_COST_VARIABLE "PI_MAX_COST"

struct resolve_input {
	const struct settings *flags;
	const char *origin;  /* the directory that the flags were typed in */
	const char *session; /* its path; NULL if there is none yet */
	/* The session's folder. Optional, but a caller that holds a lock there must give it, as
	 * opening and closing the folder again would drop the lock. */
	const struct session_dir *dir;
	/* Also reads the session, to put what resolve_model() chooses among the settings. */
	bool with_model;
	/* The run brings no new prompt, so it takes up the calls that wait for approval. */
	bool goes_on;
};

struct resolved {
	struct settings settings;
	struct remembered remembered;
	struct settings flags; /* those typed, and those of the run that this one takes up */
	bool is_paused;        /* there is such a run */
	const struct setting *lacking; /* a flag of that run which must be typed again, or NULL */
	char *profile;                 /* a name or an absolute path; NULL if there is none */
	char *directory;
	ino_t directory_inode; /* differs once another directory has taken that name */
	struct list env;       /* for the stages; see env_set() */
	struct pi_setup *pi;   /* pi's files, as seen from the directory */
};

/* A flag outweighs a stored guard or `pi-ctl set`, then the profile, then pi's settings.json.
 * Returns 0, or the exit status after appending the reason to *error. Release `resolved` in either
 * case. */
int resolve(struct resolved *resolved, const struct resolve_input *input, struct buf *error);
void resolved_release(struct resolved *resolved);

/* As session_path_choose(), but -c takes the latest session of the directory that -C names. */
char *resolve_session_path(const struct session_options *options, const struct settings *flags,
			   struct buf *error);

struct model_choice {
	const char *name; /* NULL: pi-llm chooses */
	const char *thinking;
	bool is_from_session; /* nobody named a model, so this is the one that the session last used
			       */
};

struct model_choice resolve_model(const struct settings *settings, const struct session *session);

/* A new {profile, directory, guards}, where guards lists the names of those in force. */
json_t *resolved_describe(const struct resolved *resolved);

#endif
