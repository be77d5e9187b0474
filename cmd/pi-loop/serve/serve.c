#include "serve/serve.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "message/message.h"
#include "run/lifecycle.h"
#include "serve/front_end.h"
#include "session/presence.h"
#include "session/spool.h"

/* How often to look whether another program's run has ended, while work waits for the session. */
enum { BUSY_POLL_MS = 50 };

struct server {
	struct agent *agent;
	struct config *config;
	struct watch wake;
	bool is_rung; /* since the last look at the session */
	bool saw_abort;
	struct front_end front_end;
};

static void on_ring(struct watch *wake, short revents)
{
	struct server *server = CONTAINER_OF(wake, struct server, wake);
	char rings[512];

	(void)revents;
	while (read(wake->fd, rings, sizeof(rings)) > 0)
		server->is_rung |= !server->config->only_on_request;
}

/* What was queued before an abort is nothing new, so it must not start the next run. */
static bool forget_rings_at_abort(struct watch *wake)
{
	struct server *server = CONTAINER_OF(wake, struct server, wake);

	if (halt_is_abort(&server->agent->halt) && !server->saw_abort) {
		on_ring(wake, 0);
		server->is_rung = false;
	}
	server->saw_abort = halt_is_abort(&server->agent->halt);
	return false;
}

/* A guess without the session's lock, which would make another program find it busy. */
static bool may_be_due(const struct server *server)
{
	const struct agent *agent = server->agent;

	if (spool_count_messages(&agent->dir) ||
	    settings_count(&agent->setup.settings, SET_QUEUE_CMD) ||
	    settings_count(&server->config->flags, SET_QUEUE_CMD))
		return true;
	json_t *run = session_dir_last_run(&agent->dir);
	bool is_deferred = json_get_integer(run, "status", 0) == EXIT_DEFERRED ||
			   json_is_null(json_object_get(run, "status"));
	json_decref(run);
	return is_deferred;
}

/* Returns whether another run should follow at once. */
static bool run_once(struct server *server, const struct task *task, struct outcome *outcome)
{
	struct agent *agent = server->agent;
	size_t entry_count = agent->transcript.session.entry_count,
	       delivered = agent->queues.delivered;

	outcome_release(outcome);
	on_ring(&server->wake, 0);
	server->is_rung = false;
	buf_clear(&agent->events.posted);
	/* A push wakes us before the queue stage, so have that list the spool now. */
	session_dir_ring(&agent->dir, SPOOL_STEER);
	task_run(agent, task, outcome);
	forget_rings_at_abort(&server->wake);
	on_ring(&server->wake, 0);
	if (!agent->has_stages) {
		agent_end_stages(agent);
		agent_renew(agent);
	}
	/* After a failure, a front end's user decides what becomes of the queue. */
	if (outcome->status && server->config->requests)
		server->is_rung = false;
	server->is_rung |= outcome->status == EXIT_BUSY && task->occasion != TASK_ASKED;
	/* A hook or an answer can end a run while messages wait. */
	return outcome->began && !outcome->status &&
	       !(task->compact && server->config->only_on_request) && !agent->halt.ends_process &&
	       agent->transcript.session.entry_count != entry_count &&
	       (task->occasion == TASK_ASKED || !server->config->requests ||
		agent->queues.delivered != delivered) &&
	       spool_count_messages(&agent->dir) > 0;
}

/* One task and the runs that follow from it; a NULL task was aborted before its turn came. Returns
 * the status if the task was refused, else 0. */
static int work(struct server *server, const struct task *task, bool requested)
{
	const struct task next = { .occasion = TASK_IF_DUE };
	struct outcome outcome = { .status = EXIT_SIGNAL_BASE + SIGINT };

	front_end_tell_busy(&server->front_end, requested);
	bool goes_on = task && run_once(server, task, &outcome);
	int refusal = outcome.began ? EXIT_OK : outcome.status;
	while (goes_on)
		goes_on = run_once(server, &next, &outcome);
	front_end_tell_idle(&server->front_end, &outcome);
	outcome_release(&outcome);
	return refusal;
}

static void work_on_request_new(struct server *server, json_t *request)
{
	json_t *messages = json_object_get(request, "messages"),
	       *words = json_object_get(request, "words");
	struct task task = {
		.occasion = json_member_is(request, "type", "wake") ? TASK_IF_DUE : TASK_ASKED,
		.compact = json_member_is(request, "type", "compact"),
		.retry = json_get_flag(request, "retry"),
		.messages = json_is_array(messages) ? messages : NULL,
		.no_stdin = true,
	};

	for (size_t i = 0; i < json_array_size(words); i++)
		if (json_is_string(json_array_get(words, i)))
			list_add(&task.operands, json_string_value(json_array_get(words, i)));
	work(server, json_get_flag(request, "aborted") ? NULL : &task, true);
	list_release(&task.operands);
	json_decref(request);
}

/* The queue stage reads the session's FIFOs, so it is there even when no other stage is. */
static void wait_idle(struct server *server)
{
	struct agent *agent = server->agent;

	if (server->config->only_on_request) {
		reactor_wait(NEVER);
		return;
	}
	if (!agent->queues.stage.name)
		queues_start(&agent->queues);
	if (server->config->requests)
		events_wait(&agent->events, NEVER);
	else
		reactor_wait(NEVER);
}

static void serve_until_ended(struct server *server)
{
	struct agent *agent = server->agent;

	while (!agent->halt.ends_process) {
		json_t *request = front_end_take(&server->front_end);

		if (request)
			work_on_request_new(server, request);
		else if (!server->is_rung)
			wait_idle(server);
		else if (presence_is_running(&agent->dir, NULL))
			reactor_wait(clock_monotonic_ms() + BUSY_POLL_MS);
		else if (may_be_due(server))
			work(server, &(struct task){ .occasion = TASK_IF_DUE }, false);
		else
			server->is_rung = false;
	}
}

static int open_server(struct server *server, struct buf *error)
{
	struct agent *agent = server->agent;

	if (!server->config->only_on_request && !presence_begin_serving(&agent->dir) &&
	    !server->config->requests) {
		buf_printf(error, "%s is served already; send it a message with 'pi-queue push'",
			   agent->path);
		return EXIT_BUSY;
	}
	/* A second client of one session leaves the pushed messages to the first. */
	server->config->only_on_request |= presence_is_served(&agent->dir);
	if (!server->config->only_on_request &&
	    (server->wake.fd = session_dir_open_wake(&agent->dir)) < 0) {
		buf_printf(error, "cannot create %s/" WAKE_PIPE ": %s", agent->dir.path,
			   strerror(errno));
		return EXIT_ERROR;
	}
	reactor_add(&server->wake);
	if (!server->config->only_on_request) {
		agent->control.next_run_fd = session_dir_listen(&agent->dir, NEXT_RUN_SOCKET);
		registry_enter(&agent->registration, agent->path);
	}
	if (server->config->requests) {
		front_end_open(&server->front_end);
		server->is_rung = !server->config->only_on_request;
	}
	return events_open(&agent->events, &agent->halt, server->config->style, NULL, error)
		       ? EXIT_OK
		       : EXIT_ERROR;
}

int serve(struct agent *agent, struct config *config, const struct task *first)
{
	struct server server = {
		.agent = agent,
		.config = config,
		.wake = { .fd = -1,
			  .events = POLLIN,
			  .ready = on_ring,
			  .flush = forget_rings_at_abort },
		.front_end = { .halt = &agent->halt,
			       .output = &agent->events.output,
			       .flags = &config->flags },
	};
	struct buf error = { 0 };
	int status = open_server(&server, &error);

	if (status)
		complain("%s", error.data);
	else if (!config->requests)
		status = work(&server, first, false);
	if (status == EXIT_BUSY && !error.len && first->occasion != TASK_ASKED)
		status = EXIT_OK;
	if (!status) {
		if (isatty(STDERR_FILENO) && !config->requests && !agent->halt.ends_process)
			complain("serving %s; send it messages with 'pi-queue push'", agent->path);
		serve_until_ended(&server);
		status = agent->halt.status;
	}
	front_end_close(&server.front_end);
	reactor_remove(&server.wake);
	session_dir_unlisten(&agent->dir, NEXT_RUN_SOCKET, &agent->control.next_run_fd);
	presence_end_serving(&agent->dir);
	agent_end_stages(agent);
	events_close(&agent->events);
	file_close(&server.wake.fd);
	buf_release(&error);
	return status;
}
