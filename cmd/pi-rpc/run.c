/* The run or compaction that a serving pi-loop does while other commands are answered. */
#include <signal.h>

#include "agent/approval.h"
#include "commands.h"
#include "message/image.h"
#include "message/message.h"
#include "json/scan.h"

enum { ENDING_PATIENCE_MS = 2 * GROUP_GRACE_MS };

static json_t *disposition(const char *what)
{
	return json_pack("{ss}", "disposition", what);
}

/* NULL with call->error set. */
static json_t *message_of(struct rpc_call *call)
{
	struct span text = json_span(json_object_get(call->command, "message"));
	const json_t *images = json_object_get(call->command, "images");
	json_t *content = span_trim(text).len ? message_text_content(text) : json_array();

	for (size_t i = 0; i < json_array_size(images) && !call->error.len; i++) {
		struct span data = json_span(json_object_get(json_array_get(images, i), "data"));
		if (json_array_append_new(content, image_block_from_base64(data, &call->error)) < 0)
			buf_printf(&call->error, " (image %zu)", i + 1);
	}
	if (!call->error.len && !json_array_size(content))
		buf_add_text(&call->error, "the message is empty");
	if (!call->error.len)
		return message_mark_typed(message_user_new(content), text);
	json_decref(content);
	return NULL;
}

/* Steals the request. The server has no terminal, so a gate defers rather than asks. */
static void start_new(struct rpc *rpc, struct rpc_call *call, json_t *request)
{
	if (!front_serve(&rpc->front, true, 0, &call->error)) {
		json_decref(request);
		return;
	}
	rpc->front.client.server->quiet = false;
	if (!json_member_is(request, "type", "wake"))
		rpc->question_number++; /* so a late answer is ignored */
	rpc->run = (struct run){
		.kind = json_member_is(request, "type", "compact") ? RUN_COMPACTION : RUN_PROMPT,
		.call = rpc_defer(call),
	};
	client_request_new(&rpc->front.client, request);
}

static json_t *wake_request(void)
{
	return json_pack("{ss}", "type", "wake");
}

static void keep(json_t **kept, struct span event)
{
	json_decref(*kept);
	*kept = json_parse(event, NULL);
}

static void take_event(struct rpc *rpc, struct span event)
{
	struct span type = scan_member(event, "type");
	struct run *run = &rpc->run;

	run->has_begun = true;
	if (run->kind == RUN_PROMPT && run->call.command) {
		run->call.data = disposition("started");
		rpc_respond(rpc, &run->call);
	}
	if (scan_string_is(type, "agent_end"))
		run->phase = PHASE_ENDING;
	else if (scan_string_is(type, "auto_retry_start"))
		run->phase = PHASE_BACKOFF;
	else if (scan_string_is(type, "agent_start") || scan_string_is(type, "compaction_start"))
		run->phase = PHASE_WORKING;
	else if (scan_string_is(type, "compaction_end"))
		keep(&run->compaction_end, event);
	/* Held until the session is free, and we know that no other run follows. */
	if (scan_string_is(type, "agent_settled"))
		keep(&run->settled, event);
	else if (!scan_string_is(type, "session"))
		sink_add_line(&rpc->out, event);
}

bool run_pump(struct rpc *rpc)
{
	struct run *run = &rpc->run;
	enum client_news news;
	struct span event;
	bool moved = false;

	while (!run->ended && rpc_may_pass_on(rpc, run->aborted || !run->kind) &&
	       (news = client_next(&rpc->front.client, &event)) != CLIENT_WAIT) {
		if (news == CLIENT_EVENT)
			take_event(rpc, event);
		run->ended = news == CLIENT_IDLE && run->kind;
		moved = true;
	}
	return moved;
}

/* During a run, pi-loop announces changes itself. */
static void announce_queues(struct rpc *rpc, struct buf *error)
{
	if (!rpc->run.kind)
		sink_add_json_new(&rpc->out, front_describe_queues(&rpc->front, error));
}

static void enqueue(struct rpc *rpc, struct rpc_call *call, bool follow_up)
{
	if (settings_count(&rpc->front.setup.settings, SET_QUEUE_CMD))
		buf_add_text(&call->error, "pi-rpc was started with --queue-cmd, so only that "
					   "command can queue a message");
	json_t *message = message_of(call);
	bool is_queued = message && front_push(&rpc->front, message, follow_up, &call->error);

	json_decref(message);
	if (!is_queued)
		return;
	announce_queues(rpc, &call->error);
	rpc->run.has_late_messages |= rpc->run.kind == RUN_PROMPT;
	call->data = disposition("queued");
}

static void respond_at_end(struct rpc *rpc, struct run *run)
{
	const struct ending *ending = &rpc->front.client.ending;
	json_t *result = json_object_get(run->compaction_end, "result");
	const char *why = run->aborted ? "aborted" : buf_text(&ending->error);

	if (json_is_object(result))
		run->call.data = json_incref(result);
	else if (ending->status == EXIT_BUSY && argument(&run->call, "streamingBehavior"))
		enqueue(rpc, &run->call,
			json_member_is(run->call.command, "streamingBehavior", "followUp"));
	else if (run->kind == RUN_PROMPT && !ending->status)
		run->call.data = disposition("waiting");
	else
		buf_add_text(&run->call.error, json_get_string(run->compaction_end, "errorMessage",
							       *why ? why : "it failed"));
	rpc_respond(rpc, &run->call);
}

static json_t *question_id(const struct rpc *rpc)
{
	return json_textf("approval-%u", rpc->question_number);
}

/* Asks the client about the first call that waits, as an extension of pi would. False if there is
 * none. */
static bool ask_about_call(struct rpc *rpc)
{
	json_t *call = front_ask_one(&rpc->front, WORDS("pi-ctl", "pending"), NULL);
	const char *tool = json_get_string(call, "toolName", "");
	const json_t *arguments = json_object_get(call, "args");
	struct buf text = { 0 };

	json_decref(rpc->question);
	rpc->question = call;
	rpc->question_number++;
	if (!call)
		return false;
	approval_add_preview(&text, tool, arguments, json_get_string(arguments, "path", NULL));
	buf_add(&text, json_span(json_object_get(call, "reason")));
	sink_add_json_new(&rpc->out, json_pack("{ss so ss so so}", "type", "extension_ui_request",
					       "id", question_id(rpc), "method", "confirm", "title",
					       json_textf("Allow %s?", tool), "message",
					       json_text(buf_span(&text))));
	buf_release(&text);
	return true;
}

static void settle(struct rpc *rpc, const struct run *run)
{
	int status = rpc->front.client.ending.status;

	if (status == EXIT_DEFERRED && !rpc->stopping)
		ask_about_call(rpc);
	if (json_get_integer(run->settled, "status", -1) == status || (run->settled && !status))
		sink_add_json(&rpc->out, run->settled);
	else
		sink_add_json_new(&rpc->out,
				  json_pack("{ss sb si ss}", "type", "agent_settled", "aborted",
					    run->aborted, "status", status, "reason",
					    run->aborted ? "aborted" : "error"));
}

bool run_finish(struct rpc *rpc)
{
	const struct ending *ending = &rpc->front.client.ending;
	struct run *run = &rpc->run;

	if (!run->ended)
		return false;
	if (run->call.command)
		respond_at_end(rpc, run);
	else if (ending->error.len && !ending->error_is_in_events && !run->aborted)
		complain("%s", ending->error.data);

	/* After an abort or a run's error, the queues stay as they are. */
	bool is_prompt = run->kind == RUN_PROMPT && run->has_begun;
	struct run next = { 0 };
	if (run->has_late_messages && !run->aborted && !rpc->stopping && rpc->front.client.server &&
	    (!ending->status || run->kind == RUN_COMPACTION)) {
		next = (struct run){ RUN_PROMPT, .has_begun = is_prompt,
				     .settled = is_prompt ? json_incref(run->settled) : NULL };
		client_request_new(&rpc->front.client, wake_request());
	} else if (is_prompt) {
		settle(rpc, run);
	}
	json_decref(run->settled);
	json_decref(run->compaction_end);
	*run = next;
	return true;
}

static void follow_to_end(void *context)
{
	while (run_pump(context) || run_finish(context))
		continue;
}

void run_abort(struct rpc *rpc)
{
	int64_t deadline = clock_monotonic_ms() + ABORT_PATIENCE_MS;

	if (!rpc->run.kind)
		return;
	rpc->run.aborted = true;
	client_abort(&rpc->front.client, SIGTERM);
	for (follow_to_end(rpc); rpc->run.kind; follow_to_end(rpc)) {
		if (clock_monotonic_ms() >= deadline) {
			client_signal(&rpc->front.client, SIGKILL);
			deadline = NEVER;
		}
		reactor_wait(deadline);
	}
}

void run_leave_session(struct rpc *rpc)
{
	struct buf notice = { 0 };

	run_abort(rpc);
	client_stop(&rpc->front.client, follow_to_end, rpc);
	bash_abort(rpc);
	rpc->question_number++;
	if (rpc->front.session)
		front_leave(&rpc->front, &notice);
	if (notice.len)
		complain("%s", notice.data);
	buf_release(&notice);
}

/* Some clients send their next prompt on agent_end, when the run has yet to let go of the session.
 */
static void let_ending_run_end(struct rpc *rpc)
{
	int64_t deadline = clock_monotonic_ms() + ENDING_PATIENCE_MS;

	while (rpc->run.phase == PHASE_ENDING && !rpc->stopping && clock_monotonic_ms() < deadline)
		if (!run_finish(rpc))
			reactor_wait(deadline);
}

void do_prompt(struct rpc *rpc, struct rpc_call *call)
{
	const char *behaviour = argument(call, "streamingBehavior");
	json_t *message;

	if (!behaviour)
		let_ending_run_end(rpc);

	if (rpc->run.kind && behaviour) {
		enqueue(rpc, call, !strcmp(behaviour, "followUp"));
		rpc->run.has_late_messages = true;
	} else if (rpc->run.kind) {
		buf_add_text(&call->error,
			     "the agent is busy; add \"streamingBehavior\": \"steer\" or "
			     "\"followUp\" to queue the message");
	} else if ((message = message_of(call))) {
		start_new(rpc, call, json_pack("{ss s[o]}", "type", "prompt", "messages", message));
	}
}

void do_steer(struct rpc *rpc, struct rpc_call *call)
{
	enqueue(rpc, call, false);
}

void do_follow_up(struct rpc *rpc, struct rpc_call *call)
{
	enqueue(rpc, call, true);
}

void do_clear_queue(struct rpc *rpc, struct rpc_call *call)
{
	json_t *items = front_clear(&rpc->front, WORDS("pi-queue", "clear"), &call->error);

	call->data = message_describe_queues(items);
	if (items)
		announce_queues(rpc, &call->error);
	json_decref(items);
}

void do_abort(struct rpc *rpc, struct rpc_call *call)
{
	(void)call;
	run_abort(rpc);
}

void do_abort_retry(struct rpc *rpc, struct rpc_call *call)
{
	if (rpc->run.phase == PHASE_BACKOFF)
		do_abort(rpc, call);
}

void do_compact(struct rpc *rpc, struct rpc_call *call)
{
	run_abort(rpc);
	start_new(rpc, call,
		  json_pack("{ss s[s*]}", "type", "compact", "words",
			    argument(call, "customInstructions")));
}

void do_get_pending_calls(struct rpc *rpc, struct rpc_call *call)
{
	call->data = json_pack("{so*}", "calls",
			       front_ask(&rpc->front, WORDS("pi-ctl", "pending"), &call->error));
}

/* The run that takes the calls up starts once none is undecided. */
static void decide(struct rpc *rpc, struct rpc_call *call, const char *const *command)
{
	let_ending_run_end(rpc);
	if (rpc->run.kind)
		buf_add_text(&call->error, "the agent is busy, so no call waits for approval");
	else if (front_tell_new(&rpc->front, command, NULL, &call->error))
		start_new(rpc, call, wake_request());
}

void run_take_answer(struct rpc *rpc, const json_t *answer)
{
	json_t *id = question_id(rpc);
	bool is_awaited = rpc->question && json_equal(id, json_object_get(answer, "id"));
	bool approves = json_get_flag(answer, "confirmed") && !json_get_flag(answer, "cancelled");
	struct rpc_call wake = { 0 };

	json_decref(id);
	if (is_awaited && front_decide(&rpc->front, rpc->question, approves, "", &wake.error) &&
	    !ask_about_call(rpc) && !rpc->run.kind)
		start_new(rpc, &wake, wake_request());
	if (wake.error.len)
		complain("%s", wake.error.data);
	buf_release(&wake.error);
}

void do_approve(struct rpc *rpc, struct rpc_call *call)
{
	decide(rpc, call, WORDS("pi-ctl", "approve", "--", argument(call, "toolCallId")));
}

void do_deny(struct rpc *rpc, struct rpc_call *call)
{
	decide(rpc, call,
	       WORDS("pi-ctl", "deny", "--reason", json_get_string(call->command, "reason", ""),
		     "--", argument(call, "toolCallId")));
}

/* diff, undo and redo, which pi-ctl knows by the same names. */
void do_checkpoint(struct rpc *rpc, struct rpc_call *call)
{
	struct buf output = { 0 };

	let_ending_run_end(rpc);
	if (rpc->run.kind)
		buf_add_text(&call->error, "the agent is busy; wait for agent_settled, or abort");
	else
		front_run_for_user(&rpc->front, WORDS("pi-ctl", argument(call, "type")), &output,
				   &call->error);
	call->data = json_pack("{so}", "output", json_text(buf_span(&output)));
	buf_release(&output);
}
