#include "events/observer.h"

#include <errno.h>

/* Observers of a killed pi-loop get this long to finish what they hold. */
enum { ORPHAN_LINGER_MS = 500 };

bool observer_start(struct stage *stage, struct buf *error)
{
	struct group *group = stage->host->group;

	if (!group->id && group_open(group, ORPHAN_LINGER_MS, false) < 0) {
		buf_printf(error, "cannot start the %s: %s", stage->name, strerror(errno));
		return false;
	}
	stage->resident = true;
	return stage_begin(stage, error) != NULL;
}

enum record_status observer_await_line(const struct halt *halt, struct job *job)
{
	enum record_status status;
	struct span line;

	while ((status = job_next_line(job, &line)) == RECORD_WAIT && !halt_is_overdue(halt))
		reactor_wait(halt->deadline);
	return status;
}

bool observer_await_exit(const struct halt *halt, struct job *job, int64_t stall_ms)
{
	int64_t stall_deadline = NEVER;
	size_t backlog = 0;
	struct span line;

	while (!job->exited && !halt_is_overdue(halt)) {
		if (sink_backlog(&job->input) != backlog) {
			backlog = sink_backlog(&job->input);
			stall_deadline =
				backlog && stall_ms ? clock_monotonic_ms() + stall_ms : NEVER;
		}
		if (clock_monotonic_ms() >= stall_deadline)
			return false;
		if (job_next_line(job, &line) == RECORD_WAIT)
			reactor_wait(clock_earlier(stall_deadline, halt->deadline));
	}
	return true;
}
