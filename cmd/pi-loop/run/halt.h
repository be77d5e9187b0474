/* The run's process group, and the one path by which every kind of abort ends it. */
#ifndef PI_LOOP_ABORT_H
#define PI_LOOP_ABORT_H

#include "proc/stage.h"

struct abort {
	struct group group;
	struct stage_host host; /* host.cancelled: the run was aborted */
	int status;             /* the exit status that the abort asks for */
	int64_t deadline;       /* NEVER until then; no wait may outlast it */
	int signals_seen;
};

/* Makes the group and catches SIGINT, SIGTERM and SIGHUP. Returns -1 with errno set on failure. */
int abort_open(struct abort *abort);
/* Sends SIGTERM to the group and starts the grace; only the first call counts. */
void abort_begin(struct abort *abort, int status);
/* As if signal_number had come: a second one ends the grace. */
void abort_by_signal(int signal_number, void *abort);
/* Lets the abandoned stages finish within the grace, then kills the group. */
void abort_end_stages(struct abort *abort);
/* Sleeps; false if an abort cut that short. */
bool abort_sleep(const struct abort *abort, int64_t duration_ms);

static inline bool abort_is_overdue(const struct abort *abort)
{
	return abort->host.cancelled && clock_monotonic_ms() >= abort->deadline;
}

#endif
