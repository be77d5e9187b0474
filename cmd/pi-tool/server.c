#include "server.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#include "background.h"
#include "base/output.h"
#include "pi/secrets.h"
#include "proc/group.h"
#include "worker.h"
#include "json/scan.h"

/* More calls are read than can run, so that a cancel gets past those that wait. */
enum { WORKERS_MAX = 64, CALLS_MAX = 4 * WORKERS_MAX };

struct open_call {
	struct buf id, name, request;
	struct worker *worker; /* NULL while it waits its turn */
	bool sequential, tidy, cancelled, answered;
	bool is_background, is_service;
	bool continues; /* it has had its result, and holds up no other call */
};

struct server {
	const struct toolbox *box;
	struct source *requests;
	struct sink out;

	struct open_call calls[CALLS_MAX]; /* they start in this order, that of their arrival */
	size_t count;
	/* Kept, or forked while idle, for the next calls. Many runs make none at all. */
	struct worker *spares[CALLS_MAX];
	size_t spare_count;
	bool has_been_called;
	bool has_forked; /* so look for a finished worker to reuse before forking again */

	bool input_ended, failed;
	int abort_signal;
	int64_t abort_deadline;
};

static void cancel(struct open_call *call)
{
	call->cancelled = true;
	if (call->worker)
		kill(call->worker->pid, SIGTERM);
}

static void abort_calls(int signal_number, void *context)
{
	struct server *server = context;

	if (server->abort_signal)
		return;
	server->abort_signal = signal_number;
	server->abort_deadline = clock_monotonic_ms() + GROUP_GRACE_MS;
	for (size_t i = 0; i < server->count; i++)
		cancel(&server->calls[i]);
}

/* Forgets a call. If its worker gave no result, `why` says what happened. */
static void close_call(struct server *server, struct open_call *call, const char *what,
		       const char *why)
{
	struct call result = { .id = buf_text(&call->id),
			       .name = buf_text(&call->name),
			       .out = &server->out,
			       .continues = call->continues };

	if (!call->answered) {
		call_note(&result, call->cancelled ? "The call was aborted" : "The tool %s: %s",
			  what, why);
		call_finish(&result, false);
		server->failed = true;
	}
	buf_release(&call->id);
	buf_release(&call->name);
	buf_release(&call->request);
	memmove(call, call + 1, (size_t)(server->calls + --server->count - call) * sizeof(*call));
}

/* A spare, or else a new worker. A spare whose pipe is readable has died. */
static struct worker *take_worker(struct server *server)
{
	struct span nothing;

	if (!server->has_been_called)
		secrets_load(); /* once, for all workers */
	server->has_been_called = true;
	while (server->spare_count) {
		struct worker *spare = server->spares[--server->spare_count];

		if (!spare->request.error && source_next(&spare->replies, &nothing) == RECORD_WAIT)
			return spare;
		worker_end(spare, true);
	}
	struct worker *worker = worker_start(server->box);
	server->has_forked |= worker != NULL;
	return worker;
}

static void end_spares(struct server *server, size_t kept)
{
	while (server->spare_count > kept)
		worker_end(server->spares[--server->spare_count], false);
}

static void keep_one_spare(struct server *server)
{
	end_spares(server, 1);
	if (!server->spare_count && (server->spares[0] = worker_start(server->box)))
		server->spare_count = 1;
}

/* With too few processes or descriptors, a call waits for one that is running to end. */
static void start_calls(struct server *server)
{
	const struct open_call *first = NULL;
	size_t ahead = 0;
	bool must_wait = false;

	for (size_t i = 0; i < server->count; i++) {
		struct open_call *call = &server->calls[i];

		if (call->continues)
			continue;
		first = ahead ? first : call;
		ahead++;
		if (call->worker)
			continue;
		must_wait |=
			ahead > 1 && (ahead > WORKERS_MAX || call->sequential || first->sequential);
		if (!must_wait && !call->cancelled && (call->worker = take_worker(server))) {
			sink_add_buf(&call->worker->request, &call->request);
			sink_flush(&call->worker->request);
		} else if (ahead == 1 || (call->cancelled && !server->abort_signal)) {
			close_call(server, &server->calls[i--], "could not start", strerror(errno));
			ahead--;
		} else {
			must_wait = true;
		}
	}
}

/* Refuses the newest call if it is one background command too many. */
static void limit_background(struct server *server)
{
	struct open_call *newest = &server->calls[server->count - 1];
	size_t count = 0;

	for (size_t i = 0; i < server->count; i++)
		count += server->calls[i].is_background && !server->calls[i].cancelled;
	if (count <= BACKGROUND_MAX || !newest->is_background)
		return;
	char *why =
		xformat("too many commands run in the background; the limit is %d", BACKGROUND_MAX);
	close_call(server, newest, "did not start", why);
	free(why);
}

static void accept_request(struct server *server, struct span request)
{
	enum { TYPE, ID, NAME, CALL_ID, FIELD_COUNT };
	static const char *const names[FIELD_COUNT] = { "type", "id", "name", "toolCallId" };
	struct span fields[FIELD_COUNT];
	struct open_call call = { .cancelled = server->abort_signal };

	scan_members(request, FIELD_COUNT, names, fields);
	scan_add_string(&call.id, fields[scan_string_is(fields[TYPE], "cancel") ? CALL_ID : ID]);
	if (scan_string_is(fields[TYPE], "list")) {
		bool on_stdin = server->requests->watch.fd >= 0;
		sink_add_json_new(&server->out, toolbox_describe(server->box, on_stdin));
	} else if (scan_string_is(fields[TYPE], "cancel")) {
		for (size_t i = 0; i < server->count; i++)
			if (span_equal(buf_span(&server->calls[i].id), buf_span(&call.id)))
				cancel(&server->calls[i]);
	} else if (fields[TYPE].data ? scan_string_is(fields[TYPE], "toolCall")
				     : fields[NAME].data != NULL) {
		scan_add_string(&call.name, fields[NAME]);
		buf_add(&call.request, request);
		buf_add_char(&call.request, '\n');
		const struct tool *tool = toolbox_find(server->box, buf_text(&call.name));
		call.sequential = tool && tool->sequential;
		call.tidy = tool && tool->tidy;
		struct span kind = scan_member(scan_member(request, "arguments"), "background");
		call.is_background = tool && tool->run == bash_tool.run && scan_type(kind) == '"';
		server->calls[server->count++] = call;
		limit_background(server);
		return;
	} else {
		complain("standard input, line %zu: a request's type is \"toolCall\", \"cancel\" "
			 "or \"list\"",
			 server->requests->reader.line);
		server->failed = true;
	}
	buf_release(&call.id);
}

static void take_requests(struct server *server)
{
	for (struct span request;;) {
		start_calls(server);
		if (server->input_ended || server->has_forked || server->count == CALLS_MAX ||
		    sink_is_full(&server->out))
			return;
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

/* True once the worker has ended, or waits for another call. */
static bool relay(struct server *server, struct open_call *call)
{
	enum { TYPE, IS_ERROR, CONTINUES, FIELD_COUNT };
	enum record_status status = RECORD_READY;
	struct span record, fields[FIELD_COUNT];

	while (status != RECORD_WAIT && status != RECORD_END && !sink_is_full(&server->out)) {
		status = source_next(&call->worker->replies, &record);
		if (status != RECORD_READY)
			continue;
		scan_members(record, FIELD_COUNT, WORDS("type", "isError", "continues"), fields);
		if (fields[CONTINUES].data) {
			call->continues = true;
			call->is_service = scan_string_is(fields[CONTINUES], "service");
		} else if (!scan_string_is(fields[TYPE], "update")) {
			call->answered = true;
			server->failed |= span_is(fields[IS_ERROR], "true");
		}
		sink_add_line(&server->out, record);
		sink_flush(&server->out);
	}
	return status == RECORD_END || (call->answered && call->tidy);
}

static void retire(struct server *server, struct open_call *call, bool by_force)
{
	bool is_waiting = call->answered && call->tidy;
	int code = call->worker ? EXIT_OK : EXIT_ERROR;

	if (is_waiting && !call->cancelled)
		server->spares[server->spare_count++] = call->worker;
	else if (is_waiting)
		worker_end(call->worker, false);
	else if (call->worker)
		code = worker_end(call->worker, by_force);
	call->worker = NULL;
	/* A signal to our whole group may end a worker before we have heard of it. */
	if (code > EXIT_SIGNAL_BASE)
		reactor_wait(0);
	server->failed |= code != EXIT_OK;
	close_call(server, call, "crashed",
		   code > EXIT_SIGNAL_BASE ? strsignal(code - EXIT_SIGNAL_BASE)
					   : "it exited without a result");
}

static bool is_done(const struct server *server)
{
	return (server->input_ended && !server->count && !sink_backlog(&server->out)) ||
	       clock_monotonic_ms() >= server->abort_deadline;
}

static void run(struct server *server)
{
	for (;;) {
		if (server->out.error)
			abort_calls(SIGPIPE, server);
		for (size_t i = server->count; i-- > 0;)
			if (server->calls[i].worker && relay(server, &server->calls[i]))
				retire(server, &server->calls[i], false);
		server->has_forked = false;
		take_requests(server);
		/* Jobs are waited for, but nobody is left who could end a service. */
		for (size_t i = 0; server->input_ended && i < server->count; i++)
			if (server->calls[i].is_service && !server->calls[i].cancelled)
				cancel(&server->calls[i]);
		if (is_done(server))
			return;
		if (server->has_been_called && !server->count && !server->input_ended &&
		    !sink_backlog(&server->out))
			keep_one_spare(server);
		bool has_work = server->has_forked || (server->out.error && !server->abort_signal);
		reactor_wait(has_work ? 0 : server->abort_deadline);
	}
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
	while (server.count)
		retire(&server, server.calls, true);
	end_spares(&server, 0);
	output_check(server.out.error);
	sink_close(&server.out);
	if (server.abort_signal)
		return EXIT_SIGNAL_BASE + server.abort_signal;
	return server.failed ? EXIT_ERROR : EXIT_OK;
}
