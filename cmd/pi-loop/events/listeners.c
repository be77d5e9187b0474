#include "events/listeners.h"

#include <errno.h>
#include <unistd.h>

#include "session/waits.h"

enum {
	/* Observers of a killed pi-loop get this long to finish what they hold. */
	ORPHAN_LINGER_MS = 500,
	BACKLOG_MAX = 2 * RECORD_SIZE_MAX,
	/* How long a listener may leave its input unread once the run is over. */
	STALL_MS = 5000,
};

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

enum record_status observer_await_line(struct halt *halt, const struct stage *stage)
{
	enum record_status status;
	struct span line;
	int64_t late = 0;

	while ((status = job_next_line(stage->job, &line)) == RECORD_WAIT && !halt_is_overdue(halt))
		stage_wait(stage, &late, halt->deadline);
	if (status == RECORD_WAIT)
		stage_note_unanswered(stage, &halt->host);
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

bool listeners_open(struct listeners *listeners, struct halt *halt, struct stage_host *observers,
		    const struct settings *settings, struct buf *error)
{
	*listeners = (struct listeners){ .halt = halt,
					 .plain_count = settings_count(settings, SET_LISTEN) };
	chain_add_setting(&listeners->chain, observers, "listener", settings, SET_LISTEN);
	chain_add_setting(&listeners->chain, observers, "listener", settings, SET_LISTEN_SYNC);
	for (size_t i = 0; i < listeners->chain.count; i++) {
		struct stage *stage = &listeners->chain.stages[i];

		/* What a plain listener prints must stay out of the events. No turn waits for it,
		 * so it may wait for its agent. */
		if (i < listeners->plain_count) {
			stage->fds[STDOUT_FILENO] = STDERR_FILENO;
			env_set(&stage->env, TOOL_OF_VARIABLE, NULL);
		}
		if (!observer_start(stage, error))
			return false;
	}
	return true;
}

static void drop(const struct listeners *listeners, struct stage *stage, bool stalled)
{
	struct buf *failure = &listeners->halt->failure;

	if (!failure->len && stalled)
		buf_printf(failure, "the listener (%s) does not read its input", stage->command);
	else if (!failure->len)
		stage_describe_failure(stage, stage->job, RECORD_END, failure);
	stage_finish(stage, stage->job, false);
}

void listeners_write(struct listeners *listeners, struct span piece)
{
	for (size_t i = 0; i < listeners->plain_count; i++) {
		struct stage *stage = &listeners->chain.stages[i];

		if (!stage->job)
			continue;
		bool failed = stage->job->exited && stage->job->exit_code;
		if (failed || sink_backlog(&stage->job->input) > BACKLOG_MAX)
			drop(listeners, stage, !failed);
		else
			buf_add(&stage->job->input.pending, piece);
	}
	if (listeners->chain.count > listeners->plain_count)
		buf_add(&listeners->line, piece);
}

void listeners_await_answers(struct listeners *listeners)
{
	for (size_t i = listeners->plain_count; i < listeners->chain.count; i++) {
		struct stage *stage = &listeners->chain.stages[i];

		if (!stage->job)
			continue;
		buf_add(&stage->job->input.pending, buf_span(&listeners->line));
		if (observer_await_line(listeners->halt, stage) == RECORD_END)
			drop(listeners, stage, false);
	}
	buf_clear(&listeners->line);
}

void listeners_end_input(const struct listeners *listeners)
{
	for (size_t i = 0; i < listeners->chain.count; i++)
		if (listeners->chain.stages[i].job)
			sink_end(&listeners->chain.stages[i].job->input);
}

void listeners_close(struct listeners *listeners)
{
	listeners_end_input(listeners);
	for (size_t i = 0; i < listeners->chain.count; i++) {
		struct stage *stage = &listeners->chain.stages[i];
		bool stalled =
			stage->job && !observer_await_exit(listeners->halt, stage->job, STALL_MS);

		if (stalled || (stage->job && stage->job->exit_code))
			drop(listeners, stage, stalled);
		stage_release(stage);
	}
	chain_dismiss(&listeners->chain);
	buf_release(&listeners->line);
	*listeners = (struct listeners){ 0 };
}
