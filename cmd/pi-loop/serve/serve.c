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
/* How often an idle server looks at its folder and its queues. */
enum { LOOK_MS = 1000 };

struct server {
	struct agent *agent;
	struct config *config;
	struct watch wake;
	bool is_rung; /* since the last look at the session */
	bool saw_abort;
	json_t *polled; /* the set of messages that waited when the queue stage was last asked */
	int64_t next_look;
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

static struct task queued_work(const struct server *server)
{
	return (struct task){ .goal = GOAL_QUEUED,
			      .no_stdin = true,
			      .results_first = server->config->requests,
			      .ends_at_answer = true };
}

/* The queue stage reads the session's FIFOs, so it is there even when no other stage is. */
static struct queues *idle_queues(const struct server *server)
{
	struct queues *queues = &server->agent->queues;

	if (!queues->stage_count)
		queues_start(queues);
	return queues;
}

/* A guess without the session's lock, which would make another program find it busy. */
static bool may_be_due(const struct server *server)
{
	const struct agent *agent = server->agent;
	json_t *run = session_dir_last_run(&agent->dir);
	bool may_have_calls = json_get_integer(run, "status", 0) == EXIT_DEFERRED ||
			      json_is_null(json_object_get(run, "status"));
	bool has_other_stage =
		!agent->has_stages && settings_count(&server->config->flags, SET_QUEUE_CMD);

	json_decref(run);
	return may_have_calls || has_other_stage || queues_have_more(idle_queues(server)) ||
	       halt_is_stopping(&agent->halt);
}

/* Nothing rings for a message that reaches a --queue-cmd by another way than `pi-queue push`, nor
 * for one whose sender was killed too early. So the queue stage is asked now and then. Returns
 * whether the stage has a message that it did not have the last time. */
static bool poll_queues(struct server *server)
{
	struct queues *queues = idle_queues(server);
	json_t *waiting = queues_list(queues), *known = json_object();
	struct buf key = { 0 };
	bool is_new = false;

	for (size_t i = 0; i < json_array_size(waiting); i++, buf_clear(&key)) {
		json_add(&key, json_array_get(waiting, i));
		is_new |= !json_object_get(server->polled, key.data);
		json_object_set_new(known, key.data, json_true());
	}
	/* A stage that is broken fails the next run; a run is not started for that. */
	buf_release(&server->agent->halt.failure);
	buf_release(&key);
	json_decref(waiting);
	json_decref(server->polled);
	server->polled = known;
	return is_new;
}

/* The stages stay, unless the run was stopped. */
static void end_run(const struct server *server, struct outcome *outcome)
{
	struct agent *agent = server->agent;

	lifecycle_explain(agent, outcome, "send a message to go on");
	if (!server->config->requests) /* a front end gets the message in its serve_idle record */
		lifecycle_tell(agent, outcome);
	if (halt_is_stopping(&agent->halt))
		agent_end_stages(agent);
	lifecycle_announce(agent, outcome);
	/* A front end's listener reads one run, so it can act when its input ends. */
	if (server->config->requests)
		listeners_close(&agent->events.listeners);
	if (server->config->only_on_request)
		registry_leave(&agent->registration);
	outcome->is_awaited = outcome->status == EXIT_USAGE && spool_count_messages(&agent->dir);
	lifecycle_end(agent, outcome, false);
}

/* Returns whether another run should follow at once. */
static bool run_once(struct server *server, const struct task *task, struct outcome *outcome)
{
	struct agent *agent = server->agent;
	const struct config *config = server->config;
	bool was_asked = task->goal != GOAL_QUEUED && task->goal != GOAL_RECOVER;
	size_t entry_count = agent->transcript.session.entry_count,
	       delivered = agent->queues.delivered;

	outcome_release(outcome);
	on_ring(&server->wake, 0);
	server->is_rung = false;
	buf_clear(&agent->events.posted);
	/* A push wakes us before the queue stage, so have that list the spool now. */
	session_dir_ring(&agent->dir, SPOOL_STEER);
	task_run(agent, task, outcome);
	end_run(server, outcome);
	forget_rings_at_abort(&server->wake);
	on_ring(&server->wake, 0);
	if (!agent->has_stages) {
		agent_end_stages(agent);
		agent_renew(agent);
	}
	/* After a failure, a front end's user decides what becomes of the queue. */
	if (outcome->status && config->requests)
		server->is_rung = false;
	server->is_rung |= outcome->status == EXIT_BUSY && !was_asked;
	json_object_clear(server->polled);
	server->next_look = clock_monotonic_ms() + LOOK_MS;
	/* A front end's run that was started for a message, and never took it, is not repeated. */
	bool has_stored = agent->transcript.session.entry_count != entry_count;
	bool is_stuck = has_stored && config->requests && !was_asked &&
			agent->queues.delivered == delivered;
	if ((outcome->status || outcome->is_blocked || is_stuck) && !config->only_on_request &&
	    !agent->halt.ends_process)
		poll_queues(server); /* what waits now is nothing new */

	/* A hook, an answer or one sender's budget can end a run while messages wait. */
	bool used_own_budget = outcome->status == EXIT_BUDGET && !config->requests &&
			       agent->queues.delivered != delivered;
	bool went_well = outcome->began && (!outcome->status || used_own_budget) &&
			 !agent->halt.ends_process;
	bool waits_for_request = task->goal == GOAL_COMPACT && config->only_on_request;
	return went_well && has_stored && !is_stuck && !waits_for_request &&
	       queues_have_more(idle_queues(server));
}

/* One task and the runs that follow from it; a NULL task was aborted before its turn came. Returns
 * the status if the task was refused, else 0. */
static int work(struct server *server, const struct task *task, bool requested)
{
	const struct task next = queued_work(server);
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
	struct task task = queued_work(server);

	if (!json_member_is(request, "type", "wake")) {
		task.goal = json_member_is(request, "type", "compact") ? GOAL_COMPACT : GOAL_ANSWER;
		task.retry = json_get_flag(request, "retry");
		task.messages = json_is_array(messages) ? messages : NULL;
		task.results_first = false;
	}
	for (size_t i = 0; i < json_array_size(words); i++)
		if (json_is_string(json_array_get(words, i)))
			list_add(&task.operands, json_string_value(json_array_get(words, i)));
	work(server, json_get_flag(request, "aborted") ? NULL : &task, true);
	list_release(&task.operands);
	json_decref(request);
}

static void wait_idle(struct server *server)
{
	struct agent *agent = server->agent;
	struct queues *queues = server->config->only_on_request ? NULL : idle_queues(server);
	bool is_replaced = queues && settings_count(&agent->setup.settings, SET_QUEUE_CMD);

	if (clock_monotonic_ms() >= server->next_look || (is_replaced && queues->was_notified)) {
		server->next_look = clock_monotonic_ms() + LOOK_MS;
		agent->queues.was_notified = false;
		/* A push rings for what is new, so the mailbox's old messages are not read again.
		 */
		if (queues && (is_replaced || !json_object_size(server->polled)) &&
		    !presence_is_running(&agent->dir, NULL))
			server->is_rung |= poll_queues(server);
	} else if (queues && server->config->requests) {
		events_wait(&agent->events, server->next_look);
	} else {
		reactor_wait(server->next_look);
	}
	if (server->config->requests)
		background_announce(&agent->background, false);
}

static void serve_until_ended(struct server *server)
{
	const struct task queued = queued_work(server);
	struct agent *agent = server->agent;

	while (!agent->halt.ends_process) {
		if (!session_dir_is_current(&agent->dir)) {
			complain(
				"%s was moved, removed or replaced, so no message could reach this "
				"server; start it again",
				agent->dir.path);
			halt_abort(&agent->halt, EXIT_ERROR);
			agent->halt.ends_process = true;
			return;
		}
		json_t *request = front_end_take(&server->front_end);

		if (request)
			work_on_request_new(server, request);
		else if (!server->is_rung)
			wait_idle(server);
		else if (presence_is_running(&agent->dir, NULL))
			reactor_wait(clock_monotonic_ms() + BUSY_POLL_MS);
		else if (may_be_due(server))
			work(server, &queued, false);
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
		registry_enter(&agent->registration, agent->path, server->config->origin);
	}
	if (server->config->requests) {
		front_end_open(&server->front_end);
		server->is_rung = !server->config->only_on_request;
	}
	return events_open(&agent->events, &agent->halt, server->config->style, NULL, error)
		       ? EXIT_OK
		       : EXIT_ERROR;
}

int serve(struct agent *agent, struct config *config, struct task *first)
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
	bool is_asked = first->operands.count || first->context || first->prompt_json ||
			first->retry || first->goal == GOAL_COMPACT;

	agent->background.outlasts_runs = true;
	agent->queues.budget_of_exchange = &agent->budget;
	first->no_stdin = first->ends_at_answer = true;
	first->goal = is_asked ? first->goal : GOAL_RECOVER;
	if (status) {
		complain("%s", error.data);
	} else if (!config->requests) {
		status = work(&server, first, false);
		status = status == EXIT_BUSY && !is_asked ? EXIT_OK : status;
	}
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
	agent->background.outlasts_runs = false;
	background_end_run(&agent->background, false);
	agent_end_stages(agent);
	events_close(&agent->events);
	file_close(&server.wake.fd);
	json_decref(server.polled);
	buf_release(&error);
	return status;
}
