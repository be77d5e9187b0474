#include "dispatch.h"

#include <stdio.h>

#include "base/clock.h"
#include "messages.h"
#include "json/scan.h"

#define WORKING "working"

static struct buf *scratch(struct dispatch *dispatch)
{
	buf_clear(&dispatch->scratch);
	return &dispatch->scratch;
}

static void on_run_start(struct dispatch *dispatch, json_t *event)
{
	(void)event;
	if (!dispatch->running)
		dispatch->started_ms = clock_monotonic_ms();
	dispatch->running = true;
	view_activity(&dispatch->view, WORKING);
}

void dispatch_close(struct dispatch *dispatch)
{
	view_settle(&dispatch->view);
	view_activity(&dispatch->view, NULL);
	view_queue_new(&dispatch->view, NULL);

	struct buf *line = scratch(dispatch);
	tally_describe(&dispatch->view.tally, line);
	if (dispatch->running) {
		buf_add_text(line, line->len ? SEPARATOR : "");
		format_add_duration(line, clock_monotonic_ms() - dispatch->started_ms);
	}
	if (line->len)
		view_note(&dispatch->view, DIM, "─", buf_span(line));
	dispatch->running = dispatch->replied = dispatch->view.showed_abort = false;
	dispatch->view.tally = (struct tally){ 0 };
	dispatch->view.reply = (struct reply){ 0 };
}

static void on_run_settled(struct dispatch *dispatch, json_t *event)
{
	/* A run that had nothing to do gives its stored answer. */
	if (!dispatch->replied)
		view_stream(&dispatch->view, BLOCK_TEXT,
			    json_span(json_object_get(event, "answer")));
	if (json_get_flag(event, "aborted") && !dispatch->view.showed_abort)
		view_note(&dispatch->view, YELLOW, "■", span_of("aborted"));
	if (json_member_is(event, "reason", "deferred"))
		view_leave_waiting(&dispatch->view);
	dispatch_close(dispatch);
}

static void on_message_start(struct dispatch *dispatch, json_t *event)
{
	(void)event;
	dispatch->view.reply = (struct reply){ .seen_start = true };
}

static void on_message_end(struct dispatch *dispatch, json_t *event)
{
	messages_show(&dispatch->view, json_object_get(event, "message"));
	dispatch->replied = true;
	dispatch->view.reply.seen_start = false;
	view_activity(&dispatch->view, dispatch->running ? WORKING : NULL);
}

static void on_reply_end(struct dispatch *dispatch, json_t *event)
{
	json_t *message = messages_of_reply(event);

	if (!message)
		return;
	view_activity(&dispatch->view, NULL);
	messages_replay(&dispatch->view, message);
}

/* A reader that joins late learns of a call from its later events. */
static void on_call_event(struct dispatch *dispatch, json_t *event)
{
	const char *id = json_get_string(event, "toolCallId", "");
	struct view *view = &dispatch->view;
	int64_t now = clock_monotonic_ms();

	if (!view_find_call(view, id) || json_member_is(event, "type", "tool_execution_start")) {
		json_object_set_new(event, "startedMs", json_integer(now));
		view_start_call_new(view, id, json_incref(event));
	}
	json_t *call = view_find_call(view, id);
	json_object_set(call, "partialResult", json_object_get(event, "partialResult"));
	if (!json_member_is(event, "type", "tool_execution_end"))
		return;
	int64_t seen = now - json_get_integer(call, "startedMs", now);
	json_object_set_new(call, "durationMs",
			    json_integer(json_get_integer(event, "durationMs", seen)));
	view_end_call(view, id, json_object_get(event, "result"), json_get_flag(event, "isError"));
}

static void on_queue_update(struct dispatch *dispatch, json_t *event)
{
	view_queue_new(&dispatch->view, json_incref(event));
}

/* Ends the text in the scratch buffer with the event's delay, and shows it. */
static void note_wait(struct dispatch *dispatch, const json_t *event)
{
	int64_t delay_ms = json_get_integer(event, "delayMs", 0);

	format_add_duration(&dispatch->scratch, delay_ms > 0 ? delay_ms : 0);
	view_note(&dispatch->view, YELLOW, "↻", buf_span(&dispatch->scratch));
}

static void on_retry(struct dispatch *dispatch, json_t *event)
{
	buf_printf(scratch(dispatch), "retry %lld of %lld in ",
		   (long long)json_get_integer(event, "attempt", 1),
		   (long long)json_get_integer(event, "maxAttempts", 1));
	note_wait(dispatch, event);
	view_activity(&dispatch->view, "waiting to retry");
}

static void on_shared_wait(struct dispatch *dispatch, json_t *event)
{
	buf_add_text(scratch(dispatch), "the pool was told to slow down; waiting ");
	note_wait(dispatch, event);
}

static void on_fallback(struct dispatch *dispatch, json_t *event)
{
	struct buf *line = scratch(dispatch);

	buf_printf(line, "%s takes over", json_get_string(event, "to", "another model"));
	view_note(&dispatch->view, YELLOW, "↻", buf_span(line));
}

static void on_background_update(struct dispatch *dispatch, json_t *event)
{
	json_decref(dispatch->view.jobs);
	dispatch->view.jobs = json_incref(json_object_get(event, "jobs"));
	if (dispatch->running)
		view_activity(&dispatch->view,
			      json_get_flag(event, "waiting") ? "waiting for jobs" : WORKING);
}

static void on_check(struct dispatch *dispatch, json_t *event)
{
	if (json_get_flag(event, "passed"))
		view_note(&dispatch->view, GREEN, "✓", span_of("the check passed"));
	view_activity(&dispatch->view,
		      json_member_is(event, "type", "check_start") ? "checking" : WORKING);
}

static void on_compaction_start(struct dispatch *dispatch, json_t *event)
{
	(void)event;
	view_activity(&dispatch->view, "compacting");
	if (!dispatch->view.has_footer)
		view_note(&dispatch->view, DIM, "◆", span_of("compacting"));
}

static void note_compaction(struct dispatch *dispatch, json_t *result)
{
	struct buf *line = scratch(dispatch);
	json_int_t after = json_get_integer(result, "estimatedTokensAfter", 0);

	buf_add_text(line, "compacted ");
	format_add_count(line, (double)json_get_integer(result, "tokensBefore", 0));
	buf_add_text(line, " tokens");
	if (after) {
		buf_add_text(line, " to about ");
		format_add_count(line, (double)after);
	}
	view_note(&dispatch->view, DIM, "◆", buf_span(line));
	tally_count(&dispatch->view.tally, json_object_get(result, "usage"));
}

static void on_compaction_end(struct dispatch *dispatch, json_t *event)
{
	json_t *result = json_object_get(event, "result");

	view_activity(&dispatch->view, dispatch->running ? WORKING : NULL);
	dispatch->view.showed_abort = json_get_flag(event, "aborted");
	if (json_is_object(result))
		note_compaction(dispatch, result);
	else if (dispatch->view.showed_abort)
		view_note(&dispatch->view, YELLOW, "■", span_of("compaction aborted"));
	else
		view_note(&dispatch->view, RED, "✗",
			  span_of(json_get_string(event, "errorMessage", "compaction failed")));
}

static void on_note(struct dispatch *dispatch, json_t *event)
{
	struct span text = json_span(json_object_get(event, "text"));
	struct view *view = &dispatch->view;

	if (json_member_is(event, "kind", "command"))
		view_command(view, text);
	else if (json_member_is(event, "kind", "diff"))
		view_patch(view, text);
	else if (json_member_is(event, "kind", "error"))
		view_note(view, RED, "✗", text);
	else if (json_member_is(event, "kind", "question"))
		view_note(view, YELLOW, "", text);
	else
		view_note(view, DIM, "", text);
}

static void on_last(struct dispatch *dispatch, json_t *event)
{
	view_show_whole(&dispatch->view,
			json_object_get(event, "call") ? event : dispatch->view.last);
}

/* A session's entry, or a bare message. */
static void on_stored_message(struct dispatch *dispatch, json_t *record)
{
	bool is_entry = json_member_is(record, "type", "message");

	if (json_member_is(record, "type", "custom_message"))
		json_object_set_new(record, "role", json_string("custom"));
	messages_replay(&dispatch->view, is_entry ? json_object_get(record, "message") : record);
}

static void on_model_entry(struct dispatch *dispatch, json_t *entry)
{
	struct buf *line = scratch(dispatch);

	buf_printf(line, "model %s/%s", json_get_string(entry, "provider", ""),
		   json_get_string(entry, "modelId", ""));
	view_note(&dispatch->view, DIM, "◆", buf_span(line));
}

/* Only these are parsed: turn_end and agent_end, the largest, repeat what was shown. */
static const struct handler {
	const char *type;
	void (*run)(struct dispatch *dispatch, json_t *record);
} handlers[] = {
	{ "agent_start", on_run_start },
	{ "agent_settled", on_run_settled },
	{ "message_start", on_message_start },
	{ "message_end", on_message_end },
	{ "tool_execution_start", on_call_event },
	{ "tool_execution_update", on_call_event },
	{ "tool_execution_end", on_call_event },
	{ "queue_update", on_queue_update },
	{ "auto_retry_start", on_retry },
	{ "summarization_retry_scheduled", on_retry },
	{ "shared_wait", on_shared_wait },
	{ "model_fallback", on_fallback },
	{ "background_update", on_background_update },
	{ "check_start", on_check },
	{ "check_end", on_check },
	{ "compaction_start", on_compaction_start },
	{ "compaction_end", on_compaction_end },
	{ "render_note", on_note },
	{ "render_last", on_last },

	{ "start", on_message_start },
	{ "done", on_reply_end },
	{ "error", on_reply_end },

	{ "message", on_stored_message },
	{ "custom_message", on_stored_message },
	{ "compaction", note_compaction },
	{ "model_change", on_model_entry },
	{ NULL, on_stored_message },
};

static void stream(struct dispatch *dispatch, enum block block, struct span delta, size_t *shown)
{
	struct buf *text = scratch(dispatch);

	scan_add_string(text, delta);
	*shown += text->len;
	if (dispatch->running && dispatch->view.block != block)
		view_activity(&dispatch->view, block == BLOCK_THINKING ? "thinking" : WORKING);
	view_stream(&dispatch->view, block, buf_span(text));
}

static void stream_arguments(struct dispatch *dispatch, struct span delta)
{
	struct reply *reply = &dispatch->view.reply;
	struct buf *activity = scratch(dispatch);

	reply->argument_bytes += delta.len ? delta.len - strlen("\"\"") : 0;
	buf_printf(activity, "preparing %s", *reply->tool ? reply->tool : "a call");
	if (reply->argument_bytes >= 1000)
		buf_printf(activity, SEPARATOR "%zu kB", reply->argument_bytes / 1000);
	view_activity(&dispatch->view, buf_text(activity));
}

/* Deltas come by the hundred thousand, so no tree is built for them. */
static void take_stream_event(struct dispatch *dispatch, struct span event)
{
	static const char *const names[] = { "type", "delta", "toolName" };
	struct span members[COUNT_OF(names)];
	struct reply *reply = &dispatch->view.reply;

	scan_members(event, COUNT_OF(names), names, members);
	struct span type = members[0];
	struct span delta = scan_type(members[1]) == '"' ? members[1] : NO_SPAN;
	if (scan_string_is(type, "text_delta")) {
		stream(dispatch, BLOCK_TEXT, delta, &reply->text_shown);
	} else if (scan_string_is(type, "thinking_delta")) {
		stream(dispatch, BLOCK_THINKING, delta, &reply->thinking_shown);
	} else if (scan_string_is(type, "toolcall_delta")) {
		stream_arguments(dispatch, delta);
	} else if (scan_string_is(type, "toolcall_start")) {
		scan_add_string(scratch(dispatch), members[2]);
		snprintf(reply->tool, sizeof(reply->tool), "%s", buf_text(&dispatch->scratch));
		reply->argument_bytes = 0;
		stream_arguments(dispatch, NO_SPAN);
	} else if (scan_string_is(type, "text_start")) {
		view_end_stream(&dispatch->view);
	}
}

/* A session file holds every branch, in the order in which they were written. */
static void note_branch(struct dispatch *dispatch, struct span id, struct span parent)
{
	struct buf *last = &dispatch->last_entry;

	if (last->len && !span_equal(parent, buf_span(last))) {
		view_settle(&dispatch->view);
		view_note(&dispatch->view, DIM, "◆",
			  span_of(scan_type(parent) == '"' ? "back to an earlier point" : "reset"));
	}
	buf_clear(last);
	buf_add(last, id);
}

void dispatch_record(struct dispatch *dispatch, struct span record)
{
	enum { TYPE, UPDATE, ROLE, ID, PARENT };
	static const char *const names[] = { "type", "assistantMessageEvent", "role", "id",
					     "parentId" };
	struct span members[COUNT_OF(names)];

	scan_members(record, COUNT_OF(names), names, members);
	if (members[UPDATE].data) {
		take_stream_event(dispatch, members[UPDATE]);
		return;
	}
	if (members[PARENT].data)
		note_branch(dispatch, members[ID], members[PARENT]);
	const struct handler *handler = handlers;
	while (handler->type && !scan_string_is(members[TYPE], handler->type))
		handler++;
	if (!handler->type && !members[ROLE].data) {
		take_stream_event(dispatch, record);
		return;
	}
	json_t *tree = json_parse(record, NULL);
	handler->run(dispatch, tree);
	json_decref(tree);
}

void dispatch_release(struct dispatch *dispatch)
{
	view_release(&dispatch->view);
	buf_release(&dispatch->last_entry);
	buf_release(&dispatch->scratch);
}
