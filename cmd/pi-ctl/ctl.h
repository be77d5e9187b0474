/* The commands of pi-ctl. Each returns the exit status, or exits with a message. */
#ifndef PI_CTL_CTL_H
#define PI_CTL_CTL_H

#include "base/list.h"
#include "session/dir.h"
#include "session/session.h"

struct ctl {
	const char *session_flag, *at, *before, *reason;
	bool json, here, empty, replace, entries;
	const char *command;
	struct list words; /* after the command */

	char *path;
	struct session_dir dir;
	struct session session; /* after link_load() */
};

/* live.c */
int ctl_state(struct ctl *ctl);
int ctl_watch(struct ctl *ctl);
int ctl_abort(struct ctl *ctl);
int ctl_wait(struct ctl *ctl);
/* change.c */
int ctl_set(struct ctl *ctl);
int ctl_unset(struct ctl *ctl);
int ctl_change(struct ctl *ctl); /* append, and messages --replace */
int ctl_reset(struct ctl *ctl);
int ctl_branch(struct ctl *ctl);
int ctl_checkpoint(struct ctl *ctl); /* diff, undo and redo */
/* calls.c */
int ctl_pending(struct ctl *ctl);
int ctl_approve(struct ctl *ctl);
int ctl_deny(struct ctl *ctl);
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

#endif
