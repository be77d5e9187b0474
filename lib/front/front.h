/* How a front end holds a session: which file it is, the flags that go with it, and the programs
 * that are run on it. A front end opens no session file and takes no lock; like any script, it asks
 * pi-ctl and pi-queue. On failure these functions append the reason to *error. Those that run a
 * program also take a NULL error. */
#ifndef PI_FRONT_H
#define PI_FRONT_H

#include "agent/resolve.h"
#include "front/client.h"

/* Starts as { 0 }. Parse the command line into the first two fields, then call front_init(). */
struct front {
	struct settings flags;
	struct session_options options;
	const char *folder;         /* optional: where new sessions go */
	const char *command_prefix; /* optional: what our user types before "undo" or "redo" */
	bool needs_file;       /* the session's file is created before a program is run on it */
	char *origin;          /* the directory that the flags were typed in */
	struct group *helpers; /* the process group of every program but pi-loop */

	char *session;
	bool chose_name; /* we named the session, so it is removed if it stays empty */
	bool has_file, has_served;
	struct resolved setup; /* as of front_refresh(); its directory and pi are never NULL */
	struct list env;       /* for the helpers */
	struct client client;
};

void front_init(struct front *front, struct group *helpers);
void front_release(struct front *front);

/* Each returns a session's path for front_enter(), or NULL. The first is the session that the
 * options name. The second copies the current session, as far as `option` and `entry` (both
 * optional) tell `pi-ctl fork` to. */
char *front_first_path(const struct front *front, struct buf *error);
char *front_fork(struct front *front, const char *option, const char *entry, struct buf *error);
/* The shortest thing that -s takes for a session: its name, or else its path. The caller frees it.
 */
char *front_name_of(const char *path);
/* Whether the path can hold a session. Creates its folder. */
bool front_check_path(const char *path, struct buf *error);
/* Takes a path that was checked. Leave the session before it first. */
void front_enter(struct front *front, char *path, bool chose_name);
/* Removes the session if it is temporary or was never used. If work waits in the session, it stays,
 * and *notice gets a line that says how to go on. */
void front_leave(struct front *front, struct buf *notice);
/* Finds out what a run would now be started with. False if the run would be refused. */
bool front_refresh(struct front *front, struct buf *error);
/* Starts the session's serving pi-loop, unless it is there. With `holds`, a queued message starts
 * no run. `terminal` is the pseudo-terminal on which hooks can ask, or 0. */
bool front_serve(struct front *front, bool holds, int terminal, struct buf *error);
/* A value of pi's settings.json, borrowed; or NULL. */
json_t *front_pi_setting(const struct front *front, const char *name);

/* Starts a program of the toolkit in the agent's directory. */
struct job *front_start(const struct front *front, const struct list *words, struct buf *error);
/* Runs a command, made with WORDS(), on the session. Appends what it prints to *output (optional).
 */
bool front_run(struct front *front, const char *const command[], struct span input,
	       struct buf *output, struct buf *error);
/* The same, for output that a person reads: the command's notices follow in *output. */
bool front_run_for_user(struct front *front, const char *const command[], struct buf *output,
			struct buf *error);
/* Runs such a command with a record (stolen; optional) as its input. */
bool front_tell_new(struct front *front, const char *const command[], json_t *input,
		    struct buf *error);
/* A new array of the records that such a command prints, or only the first; NULL if it fails. */
json_t *front_ask(struct front *front, const char *const command[], struct buf *error);
/* front_ask() for a `pi-queue clear`. What was removed is given even if one message was too late.
 */
json_t *front_clear(struct front *front, const char *const command[], struct buf *error);
json_t *front_ask_one(struct front *front, const char *const command[], struct buf *error);
/* front_ask() for a program that takes no session. It gets, as flags, the settings that have one of
 * `traits`. Steals the request, which is optional. */
json_t *front_query_new(struct front *front, const char *const command[], unsigned traits,
			json_t *request, struct buf *error);

/* A new array of the current branch's messages, those that were summarised included. */
json_t *front_history(struct front *front, struct buf *error);
/* Approves or denies a call that `pi-ctl pending` gave, if that very call still waits. */
bool front_decide(struct front *front, const json_t *call, bool approves, const char *reason,
		  struct buf *error);
/* Queues a message to steer the agent, or as a follow-up. */
bool front_push(struct front *front, json_t *message, bool follow_up, struct buf *error);
/* A new queue_update event that lists what is queued. */
json_t *front_describe_queues(struct front *front, struct buf *error);
/* Stores a setting with the session. A running agent applies it, in place of any flag. */
bool front_set(struct front *front, enum setting_id id, const char *value, struct buf *error);

#endif
