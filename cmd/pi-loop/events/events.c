#include "events/events.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"

enum {
	WATCHER_BACKLOG_MAX = RECORD_SIZE_MAX,
	LISTENER_BACKLOG_MAX = 2 * RECORD_SIZE_MAX,
	/* How long a listener may leave its input unread once the run is over. */
	LISTENER_STALL_MS = 5000,
	/* Observers of a killed pi-loop get this long to finish what they hold. */
	ORPHAN_LINGER_MS = 500,
};

static struct sink *main_reader(struct events *events)
{
	return events->renderer.job ? &events->renderer.job->input : &events->out;
}

/* Runs before every poll, so a reader that leaves is noticed in any phase. */
static bool abort_if_unread(struct watch *watch)
{
	struct events *events = CONTAINER_OF(watch, struct events, reader_check);
	int error = events->out.error ? events->out.error : main_reader(events)->error;

	if (!error || events->abort->host.cancelled || (events->settled && error == EPIPE))
		return false;
	if (error != EPIPE)
		complain("cannot write to standard output: %s", strerror(error));
	abort_begin(events->abort, error == EPIPE ? EXIT_SIGNAL_BASE + SIGPIPE : EXIT_ERROR);
	return true;
}

static int start_observer(struct events *events, struct stage *stage, struct buf *error)
{
	if (!events->observers.id && group_open(&events->observers, ORPHAN_LINGER_MS, false) < 0) {
		buf_printf(error, "cannot start the %s: %s", stage->name, strerror(errno));
		return -1;
	}
	stage->resident = true;
	return stage_begin(stage, error) ? 0 : -1;
}

static int start_listeners(struct events *events, const struct list *commands, bool sync,
			   struct buf *error)
{
	for (size_t i = 0; i < commands->count; i++) {
		struct listener *listener = &events->listeners[events->listener_count++];

		listener->sync = sync;
		stage_init(&listener->stage, &events->host, "listener", commands->items[i]);
		/* What a plain listener prints must stay out of the events. */
		listener->stage.fds[STDOUT_FILENO] = sync ? 0 : STDERR_FILENO;
		if (start_observer(events, &listener->stage, error) < 0)
			return -1;
	}
	return 0;
}

static int start_renderer(struct events *events, struct buf *error)
{
	stage_init_toolkit(&events->renderer, &events->host, "renderer", "pi-render", true);
	list_add(&events->renderer.argv, events->style == OUTPUT_ANSWER ? "--print" : "--ack-fd=3");
	events->renderer.fds[STDOUT_FILENO] = STDOUT_FILENO;
	events->renderer.fds[STDERR_FILENO] = STDERR_FILENO;
	events->renderer.fds[3] = JOB_OUTPUT;
	return start_observer(events, &events->renderer, error);
}

int events_open(struct events *events, struct abort *abort, enum output_style style,
		const struct loop_options *options, struct buf *failure, struct buf *error)
{
	*events = (struct events){
		.abort = abort,
		.failure = failure,
		.style = style,
		.watchers = events->watchers, /* some may have come early */
		.reader_check = { .paused = true, .flush = abort_if_unread },
		.host.group = &events->observers,
		.listeners = xcalloc(options->listeners.count + options->sync_listeners.count,
				     sizeof(struct listener)),
		.has_sync = options->sync_listeners.count > 0,
	};
	sink_open_stdout(&events->out);
	reactor_add(&events->reader_check);
	if (style != OUTPUT_EVENTS && start_renderer(events, error) < 0)
		return -1;
	if (start_listeners(events, &options->listeners, false, error) < 0)
		return -1;
	return start_listeners(events, &options->sync_listeners, true, error);
}

static void drop_listener(struct events *events, struct stage *stage, const char *why)
{
	if (!events->failure->len && why)
		buf_printf(events->failure, "the listener (%s) %s", stage->command, why);
	else if (!events->failure->len)
		stage_describe_failure(stage, stage->job, RECORD_END, events->failure);
	stage_finish(stage, stage->job, false);
}

static void write_to_others(struct events *events, struct span piece)
{
	for (size_t i = 0; i < events->listener_count; i++) {
		struct stage *stage = &events->listeners[i].stage;

		if (!stage->job || events->listeners[i].sync)
			continue;
		if (stage->job->exited && stage->job->exit_code)
			drop_listener(events, stage, NULL);
		else if (sink_backlog(&stage->job->input) > LISTENER_BACKLOG_MAX)
			drop_listener(events, stage, "does not read its input");
		else
			buf_add(&stage->job->input.pending, piece);
	}
	for (struct watcher *watcher = events->watchers; watcher; watcher = watcher->next) {
		watcher->at_line_start |= !events->mid_line;
		if (!events->mid_line && sink_backlog(watcher->sink) > WATCHER_BACKLOG_MAX)
			sink_drop(watcher->sink);
		if (watcher->at_line_start)
			buf_add(&watcher->sink->pending, piece);
	}
	if (events->has_sync)
		buf_add(&events->sync_line, piece);
}

void events_write(struct events *events, struct span piece)
{
	struct sink *reader = main_reader(events);

	buf_add(&reader->pending, piece);
	write_to_others(events, piece);
	events->mid_line = true;
	while (sink_is_full(reader) && !abort_is_overdue(events->abort))
		reactor_wait(events->abort->deadline);
}

static enum record_status await_line(const struct events *events, struct job *job)
{
	enum record_status status;
	struct span line;

	while ((status = job_next_line(job, &line)) == RECORD_WAIT &&
	       !abort_is_overdue(events->abort))
		reactor_wait(events->abort->deadline);
	return status;
}

static void end_event(struct events *events)
{
	events_write(events, span_of("\n"));
	events->mid_line = false;
	for (size_t i = 0; events->has_sync && i < events->listener_count; i++) {
		struct stage *stage = &events->listeners[i].stage;

		if (!stage->job || !events->listeners[i].sync)
			continue;
		buf_add(&stage->job->input.pending, buf_span(&events->sync_line));
		if (await_line(events, stage->job) == RECORD_END)
			drop_listener(events, stage, NULL);
	}
	buf_clear(&events->sync_line);
}

void events_emit(struct events *events, struct span event)
{
	events_write(events, event);
	end_event(events);
}

void events_wrap(struct events *events, const char *opening, struct span value)
{
	events_write(events, span_of(opening));
	events_write(events, value);
	events_emit(events, span_of("}"));
}

void events_emit_new(struct events *events, json_t *event)
{
	json_add_new(&events->scratch, event);
	events_emit(events, buf_span(&events->scratch));
	buf_clear(&events->scratch);
}

void events_pause_rendering(struct events *events)
{
	if (events->style != OUTPUT_RENDERED)
		return;
	sink_add_line(main_reader(events), span_of("{\"type\":\"render_pause\"}"));
	await_line(events, events->renderer.job);
}

void events_resume_rendering(struct events *events)
{
	if (events->style == OUTPUT_RENDERED)
		sink_add_line(main_reader(events), span_of("{\"type\":\"render_resume\"}"));
}

void events_add_watcher(struct events *events, struct watcher *watcher)
{
	watcher->next = events->watchers;
	events->watchers = watcher;
}

void events_remove_watcher(struct events *events, const struct watcher *watcher)
{
	for (struct watcher **link = &events->watchers; *link; link = &(*link)->next) {
		if (*link == watcher) {
			*link = watcher->next;
			return;
		}
	}
}

/* False if the job has input waiting and stopped reading it for stall_ms. */
static bool await_exit(const struct events *events, struct job *job, int64_t stall_ms)
{
	int64_t stall_deadline = NEVER;
	size_t backlog = 0;
	struct span line;

	while (!job->exited && !abort_is_overdue(events->abort)) {
		if (sink_backlog(&job->input) != backlog) {
			backlog = sink_backlog(&job->input);
			stall_deadline =
				backlog && stall_ms ? clock_monotonic_ms() + stall_ms : NEVER;
		}
		if (clock_monotonic_ms() >= stall_deadline)
			return false;
		if (job_next_line(job, &line) == RECORD_WAIT)
			reactor_wait(stall_deadline < events->abort->deadline
					     ? stall_deadline
					     : events->abort->deadline);
	}
	return true;
}

static void await_listener(struct events *events, struct stage *stage)
{
	if (stage->job && !await_exit(events, stage->job, LISTENER_STALL_MS))
		drop_listener(events, stage, "does not read its input");
	else if (stage->job && stage->job->exit_code)
		drop_listener(events, stage, NULL);
}

bool events_close(struct events *events)
{
	struct job *renderer = events->renderer.job;

	events->settled = true;
	for (size_t i = 0; i < events->listener_count; i++)
		if (events->listeners[i].stage.job)
			sink_end(&events->listeners[i].stage.job->input);
	if (renderer) {
		sink_end(&renderer->input);
		await_exit(events, renderer, 0);
	}
	for (sink_flush(&events->out);
	     sink_backlog(&events->out) && !abort_is_overdue(events->abort);)
		reactor_wait(events->abort->deadline);
	abort_if_unread(&events->reader_check);
	bool shown = !renderer || !renderer->exit_code ||
		     renderer->exit_code == EXIT_SIGNAL_BASE + SIGPIPE;

	for (size_t i = 0; i < events->listener_count; i++)
		await_listener(events, &events->listeners[i].stage);
	reactor_remove(&events->reader_check);
	group_kill(&events->observers);
	for (size_t i = 0; i < events->listener_count; i++)
		stage_release(&events->listeners[i].stage);
	stage_release(&events->renderer);
	sink_close(&events->out);
	free(events->listeners);
	buf_release(&events->sync_line);
	buf_release(&events->scratch);
	return shown && !events->failure->len;
}
