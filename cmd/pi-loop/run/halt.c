#include "run/halt.h"

/* What readers get for the last events, even when the stages used up the grace. */
enum { LAST_WORDS_MS = 500 };

void abort_begin(struct abort *abort, int status)
{
	if (abort->host.cancelled)
		return;
	int64_t end_of_grace = clock_monotonic_ms() + GROUP_GRACE_MS;
	abort->host.cancelled = true;
	abort->status = status;
	abort->deadline = end_of_grace < abort->deadline ? end_of_grace : abort->deadline;
	group_signal(&abort->group, SIGTERM);
	group_signal(&abort->group, SIGCONT);
}

void abort_by_signal(int signal_number, void *context)
{
	struct abort *abort = context;

	abort_begin(abort, EXIT_SIGNAL_BASE + signal_number);
	if (abort->signals_seen++)
		abort->deadline = 0;
}

int abort_open(struct abort *abort)
{
	struct sigaction hangup;

	*abort = (struct abort){ .host.group = &abort->group, .deadline = NEVER };
	if (group_open(&abort->group, 0, true) < 0 ||
	    reactor_catch(SIGINT, abort_by_signal, abort) < 0)
		return -1;
	sigaction(SIGHUP, NULL, &hangup);
	if (hangup.sa_handler != SIG_IGN) /* nohup */
		reactor_catch(SIGHUP, abort_by_signal, abort);
	return reactor_catch(SIGTERM, abort_by_signal, abort);
}

void abort_end_stages(struct abort *abort)
{
	if (!abort->host.cancelled)
		abort->deadline = clock_monotonic_ms() + GROUP_GRACE_MS;
	job_await_abandoned(&abort->deadline);
	group_kill(&abort->group);

	int64_t soonest = clock_monotonic_ms() + LAST_WORDS_MS;
	if (!abort->host.cancelled)
		abort->deadline = NEVER;
	else if (abort->deadline < soonest)
		abort->deadline = soonest;
}

bool abort_sleep(const struct abort *abort, int64_t duration_ms)
{
	int64_t end = clock_monotonic_ms() + duration_ms;

	while (!abort->host.cancelled && clock_monotonic_ms() < end)
		reactor_wait(end);
	return !abort->host.cancelled;
}
