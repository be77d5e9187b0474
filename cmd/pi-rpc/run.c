/* The run or compaction that a serving pi-loop does while other commands are answered. */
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

/* Steals the request's members; see front_request_new(). */
static void start_new(struct rpc *rpc, struct rpc_call *call, const char *type, json_t *members)
{
	if (front_request_new(&rpc->front, type, members, &call->error))
		rpc->run =
			(struct run){ .kind = strcmp(type, "compact") ? RUN_PROMPT : RUN_COMPACTION,
				      .call = rpc_defer(call) };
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
		rpc_respond(&run->call);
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
		sink_add_line(&service.out, event);
}

bool run_pump(struct rpc *rpc)
{
	struct run *run = &rpc->run;
	enum client_news news;
	struct span event;
	bool moved = false;

	while (!run->ended && service_may_pass_on(run->aborted || !run->kind) &&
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
		service_send_new(front_describe_queues(&rpc->front, error));
}

static void enqueue(struct rpc *rpc, struct rpc_call *call, bool follow_up)
{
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
	rpc_respond(&run->call);
}

static json_t *question_id(const struct rpc *rpc)
{
	return json_textf("approval-%lld", (long long)rpc->front.waiting_id);
}

/* Asks the client about the first call that waits, as an extension of pi would. False if there is
 * none. */
static bool ask_about_call(struct rpc *rpc)
{
	struct buf text = { 0 };

	if (!front_find_waiting(&rpc->front))
		return false;
	const char *tool = json_get_string(rpc->front.waiting, "toolName", "");
	front_describe_waiting(&rpc->front, &text);
	service_send_new(json_pack("{ss so ss so so}", "type", "extension_ui_request", "id",
				   question_id(rpc), "method", "confirm", "title",
				   json_textf("Allow %s?", tool), "message",
				   json_text(buf_span(&text))));
	buf_release(&text);
	return true;
}

static void settle(struct rpc *rpc, const struct run *run)
{
	int status = rpc->front.client.ending.status;

	if (status == EXIT_DEFERRED && !service.is_ending)
		ask_about_call(rpc);
	if (json_get_integer(run->settled, "status", -1) == status || (run->settled && !status))
		sink_add_json(&service.out, run->settled);
	else
		service_send_new(json_pack("{ss sb si ss}", "type", "agent_settled", "aborted",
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
	if (run->has_late_messages && !run->aborted && !service.is_ending &&
	    rpc->front.client.server && (!ending->status || run->kind == RUN_COMPACTION)) {
		next = (struct run){ RUN_PROMPT, .has_begun = is_prompt,
				     .settled = is_prompt ? json_incref(run->settled) : NULL };
		front_request_new(&rpc->front, "wake", NULL, NULL);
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
	if (!rpc->run.kind)
		return;
	rpc->run.aborted = true;
	client_end_work(&rpc->front.client, follow_to_end, rpc);
}

void run_leave_session(struct rpc *rpc)
{
	run_abort(rpc);
	client_stop(&rpc->front.client, follow_to_end, rpc);
	bash_abort(rpc);
	if (rpc->front.session)
		front_leave(&rpc->front, NULL);
}

/* Some clients send their next prompt on agent_end, before the run has let go of the session. */
static void let_ending_run_end(struct rpc *rpc)
{
	int64_t deadline = clock_monotonic_ms() + ENDING_PATIENCE_MS;

	while (rpc->run.phase == PHASE_ENDING && !service.is_ending &&
	       clock_monotonic_ms() < deadline)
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
		start_new(rpc, call, "prompt", json_pack("{s[o]}", "messages", message));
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
	json_t *items = front_ask(&rpc->front, WORDS("pi-queue", "clear"), &call->error);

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
	start_new(rpc, call, "compact",
		  json_pack("{s[s*]}", "words", argument(call, "customInstructions")));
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
		start_new(rpc, call, "wake", NULL);
}

void run_take_answer(struct rpc *rpc, const json_t *answer)
{
	json_t *id = question_id(rpc);
	bool is_awaited = rpc->front.waiting && json_equal(id, json_object_get(answer, "id"));
	bool approves = json_get_flag(answer, "confirmed") && !json_get_flag(answer, "cancelled");
	struct rpc_call wake = { 0 };

	json_decref(id);
	if (is_awaited && front_decide(&rpc->front, approves, "", &wake.error) &&
	    !ask_about_call(rpc) && !rpc->run.kind)
		start_new(rpc, &wake, "wake", NULL);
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
		front_run(&rpc->front, WORDS("pi-ctl", argument(call, "type")),
			  (struct front_io){ .output = &output, .notices = &output }, &call->error);
	call->data = json_pack("{so}", "output", json_text(buf_span(&output)));
	buf_release(&output);
}
