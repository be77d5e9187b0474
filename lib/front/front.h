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
	json_t *waiting;       /* the call that the user is asked about, from `pi-ctl pending` */
	json_int_t waiting_id; /* a number that no other question of this process has */
};

/* front.c: choosing a session, and leaving it. */

void front_init(struct front *front, struct group *helpers);
void front_release(struct front *front);
/* Each returns a session's path for front_enter(), or NULL. The first is the session that the
 * options name. The second copies the current session, as far as `option` and `entry` (both
 * optional) tell `pi-ctl fork` to. */
char *front_first_path(const struct front *front, struct buf *error);
char *front_fork(struct front *front, const char *option, const char *entry, struct buf *error);
/* The shortest thing that -s takes for a session: its name, or its path. The caller frees it. */
char *front_name_of(const char *path);
/* Whether the path can hold a session. Creates its folder. */
bool front_check_path(const char *path, struct buf *error);
/* Takes a path that was checked. Leave the session before it first. */
void front_enter(struct front *front, char *path, bool chose_name);
/* Removes the session if it is temporary or was never used. If work waits in the session, it stays,
 * and a line says how to go on: in *notice, or with NULL on stderr. Returns whether work waits. */
bool front_leave(struct front *front, struct buf *notice);
/* Finds out what a run would now be started with. False if the run would be refused. */
bool front_refresh(struct front *front, struct buf *error);
/* A value of pi's settings.json, borrowed; or NULL. */
json_t *front_pi_setting(const struct front *front, const char *name);

/* programs.c: running a command, made with WORDS(), in the agent's directory. A program of the
 * toolkit is also given the session, or the settings that it takes. */

/* Each is optional. */
struct front_io {
	struct span input;
	struct buf *output, *notices; /* get its stdout, and its stderr if it succeeds */
};

struct job *front_start(struct front *front, const char *const command[], struct buf *error);
bool front_run(struct front *front, const char *const command[], struct front_io io,
	       struct buf *error);
/* For a command whose output does not matter. Steals the input, which is optional. */
bool front_tell_new(struct front *front, const char *const command[], json_t *input,
		    struct buf *error);
/* A new array of the records that the command prints. NULL if it fails and has printed none. */
json_t *front_ask(struct front *front, const char *const command[], struct buf *error);
/* The same as lines of JSON, fit for scan.h, where they may be many. The list owns them. */
struct list front_ask_lines(struct front *front, const char *const command[], struct buf *error);
/* Only the first record. The second function steals a request, which is the command's input. */
json_t *front_ask_one(struct front *front, const char *const command[], struct buf *error);
json_t *front_ask_one_new(struct front *front, const char *const command[], json_t *request,
			  struct buf *error);

/* Starts the session's serving pi-loop, unless it is there. `terminal` is the pseudo-terminal on
 * which hooks can ask. With 0, a gate defers its questions, the server's stderr is ours, and a
 * queued message starts no run. */
bool front_serve(struct front *front, int terminal, struct buf *error);
/* Sends the server a prompt, compact or wake request, after starting it if need be. Steals the
 * request's other members, which are optional. */
bool front_request_new(struct front *front, const char *type, json_t *members, struct buf *error);

/* conversation.c: what every front end asks of a session, or tells it. */

/* A new array of the current branch's messages, those that were summarised included. */
json_t *front_history(struct front *front, struct buf *error);
/* Makes the first undecided call front->waiting. False if there is none. */
bool front_find_waiting(struct front *front);
void front_forget_waiting(struct front *front);
/* Appends the whole of that call, and why it waits. */
void front_describe_waiting(const struct front *front, struct buf *out);
/* Approves or denies that very call, unless it was decided elsewhere. */
bool front_decide(struct front *front, bool approves, const char *reason, struct buf *error);
/* Queues a message to steer the agent, or as a follow-up. */
bool front_push(struct front *front, json_t *message, bool follow_up, struct buf *error);
/* A new queue_update event that lists what is queued. */
json_t *front_describe_queues(struct front *front, struct buf *error);
/* Stores a setting with the session. A running agent applies it, in place of any flag. */
bool front_set(struct front *front, enum setting_id id, const char *value, struct buf *error);

/* How full the model's context is, in tokens, and what the session has cost, in dollars. */
struct meter {
	double tokens, window, cost; /* the window is 0 if it is not known */
};

/* Fills in the meter, for a model from catalog.h. Returns the new record of `pi-ctl stats`. */
json_t *meter_read(struct meter *meter, struct front *front, const json_t *model,
		   struct buf *error);
/* Keeps the meter up during a run, given the usage of a message that has ended. */
void meter_count(struct meter *meter, const json_t *usage, bool is_reply);

#endif
