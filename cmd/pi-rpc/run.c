/* Runs and compactions, of which a session has one at a time, and the queues that feed runs. */
#include "commands.h"
#include "message/image.h"
#include "message/message.h"
#include "json/scan.h"

enum { ENDING_PATIENCE_MS = 2 * GROUP_GRACE_MS };

/* A run's notes: "phase" is the type of the last of these, and "settled" its agent_settled. */
static const char *const phases[] = { "agent_start", "agent_end", "auto_retry_start",
				      "compaction_start" };

static struct activity *busy_with(const struct rpc *rpc)
{
	struct activity *run = activity_find(rpc, &run_activity);
	return run ? run : activity_find(rpc, &compaction_activity);
}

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
		return message_mark_typed(message_user_new(content));
	json_decref(content);
	return NULL;
}

/* `task` is the words that say what this pi-loop is for. */
static struct activity *start_loop(struct rpc *rpc, const struct activity_kind *kind,
				   struct rpc_call *call, const char *const *task, json_t *input)
{
	struct list argv = { 0 };

	if (!rpc_ensure_session(rpc, &call->error)) {
		json_decref(input);
		return NULL;
	}
	list_add_words(&argv, WORDS("pi-loop", "--json", "--session", rpc->session));
	settings_add_flags(&rpc->settings, SETTING_FLAG, 0, &argv);
	list_add_words(&argv, task);
	struct activity *activity = activity_start(rpc, kind, call, &argv, input);
	list_release(&argv);
	return activity;
}

/* `verb` is pi-queue's list or clear. Returns {steering, followUp}, each a list of texts. */
static json_t *read_queues(struct rpc *rpc, const char *verb, struct buf *error)
{
	json_t *items = rpc_ask_session(rpc, WORDS("pi-queue", verb, "--json"), NULL, error);
	json_t *queues = json_pack("{s[] s[]}", "steering", "followUp");
	struct buf text = { 0 };

	for (size_t i = 0; i < json_array_size(items); i++) {
		const json_t *item = json_array_get(items, i);
		const char *queue =
			json_member_is(item, "queue", "steer") ? "steering" : "followUp";

		buf_clear(&text);
		message_add_text(&text, json_object_get(item, "message"));
		json_array_append_new(json_object_get(queues, queue), json_text(buf_span(&text)));
	}
	buf_release(&text);
	json_decref(items);
	return queues;
}

/* pi-loop announces changes itself, as long as it lasts. */
static void announce_queues(struct rpc *rpc, struct buf *error)
{
	if (busy_with(rpc))
		return;
	json_t *update = json_pack("{ss}", "type", "queue_update");
	json_object_update_new(update, read_queues(rpc, "list", error));
	sink_add_json_new(&rpc->out, update);
}

/* Starts a run for messages that came too late for the last one. */
static struct activity *run_queued(struct rpc *rpc)
{
	struct rpc_call unasked = { 0 };
	json_t *waiting =
		rpc_ask_session(rpc, WORDS("pi-queue", "list", "--json"), NULL, &unasked.error);
	struct activity *run = NULL;

	if (json_array_size(waiting) && !rpc->stopping &&
	    !settings_count(&rpc->settings, "queue-cmd"))
		run = start_loop(rpc, &run_activity, &unasked, WORDS("--no-stdin"), NULL);
	if (unasked.error.len)
		complain("%s", buf_text(&unasked.error));
	buf_release(&unasked.error);
	json_decref(waiting);
	return run;
}

static void take_event(struct rpc *rpc, struct activity *run, struct span event)
{
	struct span type = scan_member(event, "type");

	if (run->call.command) {
		run->call.data = disposition("started");
		rpc_respond(rpc, &run->call);
	}
	for (size_t i = 0; i < COUNT_OF(phases); i++)
		if (scan_string_is(type, phases[i]))
			json_object_set_new(run->notes, "phase", json_string(phases[i]));
	/* Held until the session is free, and we know that no other run follows. */
	if (scan_string_is(type, "agent_settled"))
		json_object_set_new(run->notes, "settled", json_parse(event, NULL));
	else if (!scan_string_is(type, "session"))
		sink_add_line(&rpc->out, event);
}

static void finish_run(struct rpc *rpc, struct activity *run)
{
	int status = run->job->exit_code;

	if (run->call.command) {
		activity_explain(run, &run->call.error);
		return;
	}
	/* After an abort or an error, the queues stay as they are. */
	if (!run->aborted && status == EXIT_OK && run_queued(rpc))
		return;
	json_set_default_new(run->notes, "settled",
			     json_pack("{ss sb si}", "type", "agent_settled", "aborted",
				       run->aborted, "status", status));
	sink_add_json(&rpc->out, json_object_get(run->notes, "settled"));
}

const struct activity_kind run_activity = { take_event, finish_run };

static void enqueue(struct rpc *rpc, struct rpc_call *call, bool follow_up)
{
	if (settings_count(&rpc->settings, "queue-cmd"))
		buf_add_text(&call->error, "pi-rpc was started with --queue-cmd, so only that "
					   "command can queue a message");
	json_t *message = message_of(call);

	if (!message || !rpc_tell_session(rpc,
					  WORDS("pi-queue", "push", "--json", "--quiet",
						follow_up ? "--follow-up" : NULL),
					  message, &call->error))
		return;
	announce_queues(rpc, &call->error);
	call->data = disposition("queued");
}

/* Some clients send their next prompt on agent_end, when the program has yet to exit. */
static void let_ending_run_end(struct rpc *rpc)
{
	int64_t deadline = clock_monotonic_ms() + ENDING_PATIENCE_MS;
	const struct activity *run;

	while ((run = activity_find(rpc, &run_activity)) &&
	       json_member_is(run->notes, "phase", "agent_end") && !rpc->stopping &&
	       clock_monotonic_ms() < deadline)
		if (!activities_finish(rpc))
			reactor_wait(deadline);
}

void do_prompt(struct rpc *rpc, struct rpc_call *call)
{
	const char *behaviour = argument(call, "streamingBehavior");
	json_t *message;

	if (!behaviour)
		let_ending_run_end(rpc);
	struct activity *busy = busy_with(rpc);
	if (busy && behaviour) {
		enqueue(rpc, call, !strcmp(behaviour, "followUp"));
		json_object_set_new(busy->notes, "prompted", json_true());
	} else if (busy) {
		buf_add_text(&call->error,
			     "the agent is busy; add \"streamingBehavior\": \"steer\" or "
			     "\"followUp\" to queue the message");
	} else if ((message = message_of(call))) {
		start_loop(rpc, &run_activity, call, WORDS("--prompt-json"), message);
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
	call->data = read_queues(rpc, "clear", &call->error);
	if (!call->error.len)
		announce_queues(rpc, &call->error);
}

void do_abort(struct rpc *rpc, struct rpc_call *call)
{
	const struct activity *busy = busy_with(rpc);

	(void)call;
	if (busy)
		activities_abort(rpc, busy->kind);
}

void do_abort_retry(struct rpc *rpc, struct rpc_call *call)
{
	const struct activity *run = activity_find(rpc, &run_activity);

	if (run && json_member_is(run->notes, "phase", "auto_retry_start"))
		do_abort(rpc, call);
}

static void take_compaction_event(struct rpc *rpc, struct activity *compaction, struct span event)
{
	struct span type = scan_member(event, "type");

	if (scan_string_is(type, "compaction_end"))
		json_object_set_new(compaction->notes, "end", json_parse(event, NULL));
	if (!scan_string_is(type, "session") && !scan_string_is(type, "agent_settled"))
		sink_add_line(&rpc->out, event);
}

static void finish_compaction(struct rpc *rpc, struct activity *compaction)
{
	const json_t *end = json_object_get(compaction->notes, "end");
	json_t *result = json_object_get(end, "result");
	struct rpc_call *call = &compaction->call;

	if (json_is_object(result))
		call->data = json_incref(result);
	else
		buf_add_text(&call->error, json_get_string(end, "errorMessage", ""));
	if (!call->data && !call->error.len)
		activity_explain(compaction, &call->error);
	if (!compaction->aborted && json_get_flag(compaction->notes, "prompted"))
		run_queued(rpc);
}

const struct activity_kind compaction_activity = { take_compaction_event, finish_compaction };

void do_compact(struct rpc *rpc, struct rpc_call *call)
{
	do_abort(rpc, call);
	start_loop(rpc, &compaction_activity, call,
		   WORDS("--compact", "--", argument(call, "customInstructions")), NULL);
}
