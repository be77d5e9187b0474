#include "run/halt.h"

/* What readers get for the last events, even when the stages used up the grace. */
enum { LAST_WORDS_MS = 500 };
enum { RELAY_MS = 100 };
/* A sub-agent may use up a grace of its own, and must then still store its end. */
enum { GRACE_PER_LEVEL_MS = 1000 };

int64_t halt_end_of_grace(const struct halt *halt)
{
	return clock_monotonic_ms() + GROUP_GRACE_MS +
	       (int64_t)halt->sub_agent_levels * GRACE_PER_LEVEL_MS;
}

void halt_abort(struct halt *halt, int status)
{
	if (halt->host.cancelled)
		return;
	halt->host.cancelled = true;
	halt->status = status;
	halt->deadline = clock_earlier(halt_end_of_grace(halt), halt->deadline);
	if (halt->on_abort)
		halt->on_abort(halt->context);
	group_signal(&halt->group, SIGTERM);
	group_signal(&halt->group, SIGCONT);
	if (!halt->spares_tools) {
		group_signal(&halt->tool_group, SIGTERM);
		group_signal(&halt->tool_group, SIGCONT);
	}
}

void halt_interrupt(struct halt *halt, int signal_number)
{
	halt_abort(halt, EXIT_SIGNAL_BASE + signal_number);
	if (halt->signals_seen++)
		halt->deadline = 0;
}

static void on_signal(int signal_number, void *context)
{
	struct halt *halt = context;

	halt->spares_tools = false;
	halt_interrupt(halt, signal_number);
	halt->ends_process = true;
}

static void note_readable(struct watch *watch, short revents)
{
	(void)revents;
	watch->paused = true;
}

/* A file that an option names may be a pipe whose writer never ends. */
static bool wait_for_pipe(int fd, void *halt)
{
	struct watch watch = { .fd = fd, .events = POLLIN, .ready = note_readable };

	reactor_add(&watch);
	while (!watch.paused && !halt_is_abort(halt))
		reactor_wait(NEVER);
	reactor_remove(&watch);
	return !halt_is_abort(halt);
}

bool halt_open(struct halt *halt)
{
	struct sigaction hangup;

	buf_release(&halt->failure);
	*halt = (struct halt){
		.host = { .group = &halt->group, .env = halt->host.env, .cwd = halt->host.cwd },
		.tool_group = halt->tool_group,
		.spares_tools = halt->spares_tools,
		.deadline = NEVER
	};
	if (group_open(&halt->group, 0, true) < 0 || reactor_catch(SIGINT, on_signal, halt) < 0)
		return false;
	file_wait_with(wait_for_pipe, halt);
	sigaction(SIGHUP, NULL, &hangup);
	if (hangup.sa_handler != SIG_IGN) /* nohup */
		reactor_catch(SIGHUP, on_signal, halt);
	return reactor_catch(SIGTERM, on_signal, halt) == 0;
}

void halt_end_stages(struct halt *halt)
{
	if (!halt->host.cancelled)
		halt->deadline = halt_end_of_grace(halt);
	job_await_abandoned(&halt->deadline);
	group_kill(&halt->group);
	if (!halt->spares_tools)
		group_kill(&halt->tool_group);

	int64_t soonest = clock_monotonic_ms() + LAST_WORDS_MS;
	if (!halt->host.cancelled)
		halt->deadline = NEVER;
	else if (halt->deadline < soonest)
		halt->deadline = soonest;
}

void halt_await_interrupt(const struct halt *halt)
{
	int64_t end = clock_monotonic_ms() + RELAY_MS;

	while (halt->has_terminal && !halt_is_abort(halt) && clock_monotonic_ms() < end)
		reactor_wait(end);
}

void halt_fail(struct halt *halt, struct buf *why)
{
	halt_await_interrupt(halt);
	if (!halt_is_stopping(halt))
		buf_add(&halt->failure, buf_span(why));
	buf_release(why);
}
