#include "run/events.h"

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

static struct sink *main_reader(struct outlet *outlet)
{
	return outlet->renderer.job ? &outlet->renderer.job->input : &outlet->out;
}

/* Runs before every poll, so a reader that leaves is noticed in any phase. */
static bool abort_if_unread(struct watch *watch)
{
	struct outlet *outlet = CONTAINER_OF(watch, struct outlet, reader_check);
	int error = outlet->out.error ? outlet->out.error : main_reader(outlet)->error;

	if (!error || outlet->abort->host.cancelled || (outlet->settled && error == EPIPE))
		return false;
	if (error != EPIPE)
		complain("cannot write to standard output: %s", strerror(error));
	abort_begin(outlet->abort, error == EPIPE ? EXIT_SIGNAL_BASE + SIGPIPE : EXIT_ERROR);
	return true;
}

static int start_observer(struct outlet *outlet, struct stage *stage, struct buf *error)
{
	if (!outlet->observers.id && group_open(&outlet->observers, ORPHAN_LINGER_MS, false) < 0) {
		buf_printf(error, "cannot start the %s: %s", stage->name, strerror(errno));
		return -1;
	}
	stage->resident = true;
	return stage_begin(stage, error) ? 0 : -1;
}

static int start_listeners(struct outlet *outlet, const struct list *commands, bool sync,
			   struct buf *error)
{
	for (size_t i = 0; i < commands->count; i++) {
		struct listener *listener = &outlet->listeners[outlet->listener_count++];

		listener->sync = sync;
		stage_init(&listener->stage, &outlet->host, "listener", commands->items[i]);
		/* What a plain listener prints must stay out of the events. */
		listener->stage.fds[STDOUT_FILENO] = sync ? 0 : STDERR_FILENO;
		if (start_observer(outlet, &listener->stage, error) < 0)
			return -1;
	}
	return 0;
}

static int start_renderer(struct outlet *outlet, struct buf *error)
{
	stage_init_sibling(&outlet->renderer, &outlet->host, "renderer", "pi-render", true);
	list_add(&outlet->renderer.argv, outlet->style == OUTPUT_ANSWER ? "--print" : "--ack-fd=3");
	outlet->renderer.fds[STDOUT_FILENO] = STDOUT_FILENO;
	outlet->renderer.fds[STDERR_FILENO] = STDERR_FILENO;
	outlet->renderer.fds[3] = JOB_OUTPUT;
	return start_observer(outlet, &outlet->renderer, error);
}

int outlet_open(struct outlet *outlet, struct abort *abort, enum output_style style,
		const struct loop_options *options, struct buf *failure, struct buf *error)
{
	*outlet = (struct outlet){
		.abort = abort,
		.failure = failure,
		.style = style,
		.watchers = outlet->watchers, /* some may have come early */
		.reader_check = { .paused = true, .flush = abort_if_unread },
		.host.group = &outlet->observers,
		.listeners = xcalloc(options->listeners.count + options->sync_listeners.count,
				     sizeof(struct listener)),
		.has_sync = options->sync_listeners.count > 0,
	};
	sink_open_stdout(&outlet->out);
	reactor_add(&outlet->reader_check);
	if (style != OUTPUT_EVENTS && start_renderer(outlet, error) < 0)
		return -1;
	if (start_listeners(outlet, &options->listeners, false, error) < 0)
		return -1;
	return start_listeners(outlet, &options->sync_listeners, true, error);
}

static void drop_listener(struct outlet *outlet, struct stage *stage, const char *why)
{
	if (!outlet->failure->len && why)
		buf_printf(outlet->failure, "the listener (%s) %s", stage->command, why);
	else if (!outlet->failure->len)
		stage_describe_failure(stage, stage->job, RECORD_END, outlet->failure);
	stage_finish(stage, stage->job, false);
}

static void write_to_others(struct outlet *outlet, struct span piece)
{
	for (size_t i = 0; i < outlet->listener_count; i++) {
		struct stage *stage = &outlet->listeners[i].stage;

		if (!stage->job || outlet->listeners[i].sync)
			continue;
		if (stage->job->exited && stage->job->exit_code)
			drop_listener(outlet, stage, NULL);
		else if (sink_backlog(&stage->job->input) > LISTENER_BACKLOG_MAX)
			drop_listener(outlet, stage, "does not read its input");
		else
			buf_add(&stage->job->input.pending, piece);
	}
	for (struct watcher *watcher = outlet->watchers; watcher; watcher = watcher->next) {
		watcher->at_line_start |= !outlet->mid_line;
		if (!outlet->mid_line && sink_backlog(watcher->sink) > WATCHER_BACKLOG_MAX)
			sink_drop(watcher->sink);
		if (watcher->at_line_start)
			buf_add(&watcher->sink->pending, piece);
	}
	if (outlet->has_sync)
		buf_add(&outlet->sync_line, piece);
}

void outlet_write(struct outlet *outlet, struct span piece)
{
	struct sink *reader = main_reader(outlet);

	buf_add(&reader->pending, piece);
	write_to_others(outlet, piece);
	outlet->mid_line = true;
	while (sink_is_full(reader) && !abort_is_overdue(outlet->abort))
		reactor_wait(outlet->abort->deadline);
}

static enum record_status await_line(const struct outlet *outlet, struct job *job)
{
	enum record_status status;
	struct span line;

	while ((status = job_next_line(job, &line)) == RECORD_WAIT &&
	       !abort_is_overdue(outlet->abort))
		reactor_wait(outlet->abort->deadline);
	return status;
}

static void end_event(struct outlet *outlet)
{
	outlet_write(outlet, span_of("\n"));
	outlet->mid_line = false;
	for (size_t i = 0; outlet->has_sync && i < outlet->listener_count; i++) {
		struct stage *stage = &outlet->listeners[i].stage;

		if (!stage->job || !outlet->listeners[i].sync)
			continue;
		buf_add(&stage->job->input.pending, buf_span(&outlet->sync_line));
		if (await_line(outlet, stage->job) == RECORD_END)
			drop_listener(outlet, stage, NULL);
	}
	buf_clear(&outlet->sync_line);
}

void outlet_emit(struct outlet *outlet, struct span event)
{
	outlet_write(outlet, event);
	end_event(outlet);
}

void outlet_wrap(struct outlet *outlet, const char *opening, struct span value)
{
	outlet_write(outlet, span_of(opening));
	outlet_write(outlet, value);
	outlet_emit(outlet, span_of("}"));
}

void outlet_emit_new(struct outlet *outlet, json_t *event)
{
	json_add_new(&outlet->scratch, event);
	outlet_emit(outlet, buf_span(&outlet->scratch));
	buf_clear(&outlet->scratch);
}

void outlet_pause_rendering(struct outlet *outlet)
{
	if (outlet->style != OUTPUT_RENDERED)
		return;
	sink_add_line(main_reader(outlet), span_of("{\"type\":\"render_pause\"}"));
	await_line(outlet, outlet->renderer.job);
}

void outlet_resume_rendering(struct outlet *outlet)
{
	if (outlet->style == OUTPUT_RENDERED)
		sink_add_line(main_reader(outlet), span_of("{\"type\":\"render_resume\"}"));
}

void outlet_add_watcher(struct outlet *outlet, struct watcher *watcher)
{
	watcher->next = outlet->watchers;
	outlet->watchers = watcher;
}

void outlet_remove_watcher(struct outlet *outlet, const struct watcher *watcher)
{
	for (struct watcher **link = &outlet->watchers; *link; link = &(*link)->next) {
		if (*link == watcher) {
			*link = watcher->next;
			return;
		}
	}
}

/* False if the job has input waiting and stopped reading it for stall_ms. */
static bool await_exit(const struct outlet *outlet, struct job *job, int64_t stall_ms)
{
	int64_t stall_deadline = NEVER;
	size_t backlog = 0;
	struct span line;

	while (!job->exited && !abort_is_overdue(outlet->abort)) {
		if (sink_backlog(&job->input) != backlog) {
			backlog = sink_backlog(&job->input);
			stall_deadline =
				backlog && stall_ms ? clock_monotonic_ms() + stall_ms : NEVER;
		}
		if (clock_monotonic_ms() >= stall_deadline)
			return false;
		if (job_next_line(job, &line) == RECORD_WAIT)
			reactor_wait(stall_deadline < outlet->abort->deadline
					     ? stall_deadline
					     : outlet->abort->deadline);
	}
	return true;
}

static void await_listener(struct outlet *outlet, struct stage *stage)
{
	if (stage->job && !await_exit(outlet, stage->job, LISTENER_STALL_MS))
		drop_listener(outlet, stage, "does not read its input");
	else if (stage->job && stage->job->exit_code)
		drop_listener(outlet, stage, NULL);
}

bool outlet_close(struct outlet *outlet)
{
	struct job *renderer = outlet->renderer.job;

	outlet->settled = true;
	for (size_t i = 0; i < outlet->listener_count; i++)
		if (outlet->listeners[i].stage.job)
			sink_end(&outlet->listeners[i].stage.job->input);
	if (renderer) {
		sink_end(&renderer->input);
		await_exit(outlet, renderer, 0);
	}
	for (sink_flush(&outlet->out);
	     sink_backlog(&outlet->out) && !abort_is_overdue(outlet->abort);)
		reactor_wait(outlet->abort->deadline);
	abort_if_unread(&outlet->reader_check);
	bool shown = !renderer || !renderer->exit_code ||
		     renderer->exit_code == EXIT_SIGNAL_BASE + SIGPIPE;

	for (size_t i = 0; i < outlet->listener_count; i++)
		await_listener(outlet, &outlet->listeners[i].stage);
	reactor_remove(&outlet->reader_check);
	group_kill(&outlet->observers);
	for (size_t i = 0; i < outlet->listener_count; i++)
		stage_release(&outlet->listeners[i].stage);
	stage_release(&outlet->renderer);
	sink_close(&outlet->out);
	free(outlet->listeners);
	buf_release(&outlet->sync_line);
	buf_release(&outlet->scratch);
	return shown && !outlet->failure->len;
}
