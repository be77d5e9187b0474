#include "events/listeners.h"

#include <unistd.h>

#include "events/observer.h"

enum {
	BACKLOG_MAX = 2 * RECORD_SIZE_MAX,
	/* How long a listener may leave its input unread once the run is over. */
	STALL_MS = 5000,
};

bool listeners_open(struct listeners *listeners, struct halt *halt, struct stage_host *observers,
		    const struct settings *settings, struct buf *error)
{
	*listeners = (struct listeners){ .halt = halt,
					 .plain_count = settings_count(settings, SET_LISTEN) };
	chain_add_setting(&listeners->chain, observers, "listener", settings, SET_LISTEN);
	chain_add_setting(&listeners->chain, observers, "listener", settings, SET_LISTEN_SYNC);
	for (size_t i = 0; i < listeners->chain.count; i++) {
		struct stage *stage = &listeners->chain.stages[i];

		/* What a plain listener prints must stay out of the events. */
		if (i < listeners->plain_count)
			stage->fds[STDOUT_FILENO] = STDERR_FILENO;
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
		if (observer_await_line(listeners->halt, stage->job) == RECORD_END)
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
