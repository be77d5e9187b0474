#include "server.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#include "base/output.h"
#include "proc/group.h"
#include "worker.h"
#include "json/scan.h"

enum { WORKERS_MAX = 64 };

struct server {
	const struct toolbox *box;
	struct source *requests;
	struct sink out;

	/* The next call. While it waits its turn no other is read, which keeps the order. */
	struct span request;
	struct buf id, name;

	struct worker *workers[WORKERS_MAX];
	size_t worker_count;
	/* Forked while idle, so that the next call need not wait. Many runs make no call at all. */
	struct worker *spare;
	bool has_been_called;

	bool input_ended, failed;
	int abort_signal;
	int64_t abort_deadline;
};

static void signal_workers(const struct server *server, int signal_number)
{
	for (size_t i = 0; i < server->worker_count; i++)
		kill(server->workers[i]->pid, signal_number);
}

static void abort_calls(int signal_number, void *context)
{
	struct server *server = context;

	if (server->abort_signal)
		return;
	server->abort_signal = signal_number;
	server->abort_deadline = clock_monotonic_ms() + GROUP_GRACE_MS;
	signal_workers(server, SIGTERM);
}

/* The result of a call that has no worker to give one. */
static void answer_in_place(struct server *server, const char *id, const char *name,
			    const char *what, const char *why)
{
	struct call call = { .id = id, .name = name, .out = &server->out };

	if (server->abort_signal)
		call_note(&call, "The call was aborted");
	else
		call_note(&call, "The tool %s: %s", what, why);
	call_finish(&call, false);
	server->failed = true;
}

/* The spare if it is still there: nothing but its death makes its pipe readable. */
static struct worker *take_worker(struct server *server)
{
	struct worker *spare = server->spare;
	struct span nothing;

	server->spare = NULL;
	server->has_been_called = true;
	if (spare && !spare->request.error && source_next(&spare->replies, &nothing) == RECORD_WAIT)
		return spare;
	if (spare) {
		worker_reap(spare);
		worker_free(spare);
	}
	return worker_start(server->box);
}

/* False if the call must wait for one that is running. */
static bool start_call(struct server *server)
{
	const struct tool *tool = toolbox_find(server->box, buf_text(&server->name));
	bool sequential = tool && tool->sequential;
	size_t running = server->worker_count;

	if (running && (running == WORKERS_MAX || sequential || server->workers[0]->sequential))
		return false;
	struct worker *worker = server->abort_signal ? NULL : take_worker(server);
	if (!worker) {
		if (!running)
			answer_in_place(server, buf_text(&server->id), buf_text(&server->name),
					"could not start", strerror(errno));
		return !running;
	}
	buf_add(&worker->request.pending, server->request);
	sink_end(&worker->request);
	worker->id = buf_detach(&server->id);
	worker->name = buf_detach(&server->name);
	worker->sequential = sequential;
	server->workers[server->worker_count++] = worker;
	return true;
}

static void accept_request(struct server *server, struct span request)
{
	enum { TYPE, ID, NAME, FIELD_COUNT };
	static const char *const names[FIELD_COUNT] = { "type", "id", "name" };
	struct span fields[FIELD_COUNT];

	scan_members(request, FIELD_COUNT, names, fields);
	if (scan_string_is(fields[TYPE], "list")) {
		sink_add_json_new(&server->out, toolbox_describe(server->box));
	} else if (fields[TYPE].data ? scan_string_is(fields[TYPE], "toolCall")
				     : fields[NAME].data != NULL) {
		server->request = request;
		buf_clear(&server->id);
		buf_clear(&server->name);
		scan_add_string(&server->id, fields[ID]);
		scan_add_string(&server->name, fields[NAME]);
	} else {
		complain("standard input, line %zu: a request's type is \"toolCall\" or \"list\"",
			 server->requests->reader.line);
		server->failed = true;
	}
}

static void take_requests(struct server *server)
{
	while (!server->input_ended && !sink_is_full(&server->out)) {
		struct span request;

		if (server->request.data && !start_call(server))
			return;
		server->request = NO_SPAN;
		switch (source_next(server->requests, &request)) {
		case RECORD_READY:
			accept_request(server, request);
			break;
		case RECORD_BAD:
			complain("standard input, %s", server->requests->reader.error);
			server->failed = true;
			break;
		case RECORD_WAIT:
			server->input_ended = server->abort_signal;
			return;
		case RECORD_END:
			server->input_ended = true;
		}
	}
}

/* True once the worker has ended. */
static bool relay(struct server *server, struct worker *worker)
{
	enum record_status status = RECORD_READY;
	struct span record;

	while (status != RECORD_WAIT && status != RECORD_END && !sink_is_full(&server->out)) {
		status = source_next(&worker->replies, &record);
		if (status != RECORD_READY)
			continue;
		worker->answered |= span_starts_with(record, "{\"type\":\"result\"");
		sink_add_line(&server->out, record);
		sink_flush(&server->out);
	}
	return status == RECORD_END;
}

static void retire(struct server *server, size_t index)
{
	struct worker *worker = server->workers[index];
	int code = worker_reap(worker);

	/* A signal to our whole group may end a worker before we have heard of it. */
	if (code > EXIT_SIGNAL_BASE)
		reactor_wait(0);
	server->failed |= code != EXIT_OK;
	if (!worker->answered)
		answer_in_place(server, worker->id, worker->name, "crashed",
				code > EXIT_SIGNAL_BASE ? strsignal(code - EXIT_SIGNAL_BASE)
							: "it exited without a result");
	worker_free(worker);
	server->workers[index] = server->workers[--server->worker_count];
}

static bool is_done(const struct server *server)
{
	return (server->input_ended && !server->worker_count && !sink_backlog(&server->out)) ||
	       clock_monotonic_ms() >= server->abort_deadline;
}

static void run(struct server *server)
{
	for (;;) {
		if (server->out.error)
			abort_calls(SIGPIPE, server);
		for (size_t i = server->worker_count; i-- > 0;)
			if (relay(server, server->workers[i]))
				retire(server, i);
		take_requests(server);
		if (is_done(server))
			return;
		if (server->has_been_called && !server->worker_count && !server->spare &&
		    !server->input_ended && !sink_backlog(&server->out))
			server->spare = worker_start(server->box);
		reactor_wait(server->out.error && !server->abort_signal ? 0
									: server->abort_deadline);
	}
}

static void release(struct server *server)
{
	signal_workers(server, SIGKILL);
	while (server->worker_count)
		retire(server, 0);
	if (server->spare) {
		worker_reap(server->spare);
		worker_free(server->spare);
	}
	sink_close(&server->out);
	buf_release(&server->id);
	buf_release(&server->name);
}

int serve(const struct toolbox *box, struct source *requests)
{
	static const int aborting[] = { SIGINT, SIGTERM, SIGHUP };
	struct server server = { .box = box, .requests = requests, .abort_deadline = NEVER };

	for (size_t i = 0; i < COUNT_OF(aborting); i++)
		if (reactor_catch(aborting[i], abort_calls, &server) < 0)
			die(EXIT_ERROR, "cannot start: %s", strerror(errno));
	signal(SIGCHLD, SIG_DFL); /* if inherited as ignored, no worker could be waited for */
	sink_open_stdout(&server.out);
	run(&server);
	int error = server.out.error;
	release(&server);
	output_check(error);
	if (server.abort_signal)
		return EXIT_SIGNAL_BASE + server.abort_signal;
	return server.failed ? EXIT_ERROR : EXIT_OK;
}
