/* The commands of pi-ctl. Each returns the exit status, or exits with a message. */
#ifndef PI_CTL_CTL_H
#define PI_CTL_CTL_H

#include "base/list.h"
#include "session/presence.h"
#include "session/session.h"

#define RUN_WAS_KILLED "the run was killed"

enum { LINK_RECEIPT_MS = 1000 };

struct ctl {
	const char *session_flag, *pool, *at, *before, *reason, *outcome, *by, *older_than;
	bool json, here, empty, replace, entries, run, all, force, dry_run;
	const char *command;
	struct list words; /* after the command */

	char *path;
	struct session_dir dir;
	struct session session; /* after link_load() */
	struct buf error;
};

/* agent_link.c: reaching a session's agent, running or not */
/* Exits with ctl->error unless `succeeded`. */
void check(const struct ctl *ctl, bool succeeded);
/* Takes presence_lock(), and says whether a run is under way. */
bool link_lock(struct ctl *ctl);
/* Whether we are a tool or hook of the run, which must not wait for the run's end. */
bool link_is_own_run(struct ctl *ctl);
/* Sends the running agent a request, which it steals. Then unlocks, and returns the socket. */
int link_send_new(struct ctl *ctl, json_t *request);
/* False if the agent stays silent for that long, as one that Ctrl-Z has stopped does. */
bool link_answers_within(int socket_fd, int timeout_ms);
/* The one reply, a new reference, or NULL if the agent died first. Closes the socket. */
json_t *link_reply(int socket_fd);
/* For a command that needs a run, when link_lock() found none. */
_Noreturn void link_refuse_idle(const struct ctl *ctl, const char *advice);
/* Waits for the end of the run that link_lock() found. Returns its status, or -1 if the run did not
 * say. */
int link_wait(struct ctl *ctl);
/* Reads the session into ctl->session. */
void link_load(struct ctl *ctl, enum session_extent extent);
/* The same for a command that has called link_lock() and found no run. */
void link_load_to_write(struct ctl *ctl, enum session_extent extent);
/* After that: the entry that --at or --before leads to, else the last. */
size_t link_chosen_entry(struct ctl *ctl);

/* live.c */
int ctl_state(struct ctl *ctl);
int ctl_watch(struct ctl *ctl);
int ctl_abort(struct ctl *ctl);
int ctl_wait(struct ctl *ctl);
/* Prints the events that a server sends on the socket, and returns the status of that run. */
int ctl_follow_run(struct ctl *ctl, int socket_fd);
/* change.c */
int ctl_set(struct ctl *ctl);    /* and unset */
int ctl_change(struct ctl *ctl); /* append, and messages --replace */
int ctl_reset(struct ctl *ctl);
int ctl_branch(struct ctl *ctl);
int ctl_checkpoint(struct ctl *ctl); /* diff, undo and redo */
/* calls.c */
int ctl_pending(struct ctl *ctl);
int ctl_decide(struct ctl *ctl); /* approve and deny */
/* jobs.c */
int ctl_jobs(struct ctl *ctl);
int ctl_cancel(struct ctl *ctl);
/* history.c */
int ctl_messages(struct ctl *ctl);
int ctl_entries(struct ctl *ctl);
int ctl_stats(struct ctl *ctl);
int ctl_fork(struct ctl *ctl);
/* tree.c */
int ctl_tree(struct ctl *ctl);
/* list.c */
int ctl_list(struct ctl *ctl);
/* costs.c */
int ctl_stats_all(struct ctl *ctl);
int ctl_stats_pool(struct ctl *ctl);
/* prune.c */
int ctl_prune(struct ctl *ctl);

#endif
