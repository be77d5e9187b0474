#include "tools/call.h"

#include "message/message.h"
#include "schema/schema.h"
#include "tools/hooks.h"

#define CUT_OFF                                                                                    \
	"This call was not run: the reply hit the output limit, so its arguments may be cut off. " \
	"Send it again, in smaller pieces if it is large."
#define NOT_RUN_ABORTED "The run was aborted before this call started."
#define ABORTED "The run was aborted during this call, which may have done part of its work."

static json_t *event(const char *type, const struct tool_call *call)
{
	return json_pack("{s:s, s:O, s:O}", "type", type, "toolCallId",
			 json_object_get(call->block, "id"), "toolName",
			 json_object_get(call->block, "name"));
}

static json_t *event_with_arguments(const char *type, const struct tool_call *call)
{
	json_t *record = event(type, call);

	json_object_set(record, "args", json_object_get(call->block, "arguments"));
	return record;
}

static void set_error(struct tool_call *call, const char *text)
{
	json_decref(call->result);
	call->result = json_pack("{s:o, s:{}, s:b}", "content", message_text_content(span_of(text)),
				 "details", "isError", true);
}

static void emit_end(struct agent *agent, const struct tool_call *call)
{
	json_t *end = event("tool_execution_end", call);
	size_t index;
	json_t *id;

	json_array_foreach (agent->pending_calls, index, id)
		if (id == json_object_get(call->block, "id"))
			json_array_remove(agent->pending_calls, index);
	json_object_set(end, "result", call->result);
	json_object_set_new(end, "isError", json_boolean(json_get_flag(call->result, "isError")));
	if (call->started_ms)
		json_object_set_new(end, "durationMs",
				    json_integer(clock_monotonic_ms() - call->started_ms));
	events_emit_new(&agent->events, end);
}

/* Releases *reason. */
static void refuse(struct agent *agent, struct tool_call *call, struct buf *reason)
{
	set_error(call, agent_aborted(agent) ? NOT_RUN_ABORTED : buf_text(reason));
	emit_end(agent, call);
	buf_release(reason);
}

static bool may_start(const struct agent *agent, struct buf *reason)
{
	if (agent_halted(agent))
		buf_printf(reason, "This call was not run: %s", buf_text(&agent->failure));
	return !agent_halted(agent);
}

static bool validate(const struct agent *agent, struct tool_call *call, const json_t *reply,
		     struct buf *reason)
{
	const json_t *unparsed = json_object_get(call->block, "argumentsError");

	if (json_member_is(reply, "stopReason", "length")) {
		buf_add_text(reason, CUT_OFF);
	} else if (!call->tool) {
		buf_printf(reason, "There is no tool named \"%s\". The tools are: ",
			   json_get_string(call->block, "name", ""));
		json_add_new(reason, tools_names(&agent->tools));
	} else if (unparsed && !json_is_null(unparsed)) {
		buf_printf(reason,
			   "This call was not run: its arguments are not valid JSON (%s). Send it "
			   "again.",
			   json_get_string(call->block, "argumentsError", "no reason given"));
	} else {
		call->arguments = schema_check_arguments(
			json_object_get(call->tool->definition, "parameters"),
			json_object_get(call->block, "arguments"), reason);
	}
	return call->arguments != NULL;
}

void call_prepare(struct agent *agent, struct tool_call *call, json_t *reply)
{
	struct buf reason = { 0 };

	json_array_append(agent->pending_calls, json_object_get(call->block, "id"));
	events_emit_new(&agent->events, event_with_arguments("tool_execution_start", call));
	if (!may_start(agent, &reason) || !validate(agent, call, reply, &reason) ||
	    !hook_allows_call(agent, call->block, call->arguments, reply, &reason))
		refuse(agent, call, &reason);
}

void call_launch(struct agent *agent, struct tool_call *call)
{
	struct buf reason = { 0 };

	if (!may_start(agent, &reason) || !(call->job = stage_begin(call->tool->stage, &reason))) {
		refuse(agent, call, &reason);
		return;
	}
	call->started_ms = clock_monotonic_ms();
	sink_add_json_new(&call->job->input,
			  json_pack("{s:s, s:O, s:s, s:O}", "type", "toolCall", "id",
				    json_object_get(call->block, "id"), "name", call->tool->name,
				    "arguments", call->arguments));
	stage_send(call->tool->stage, call->job);
}

bool call_take_record(struct agent *agent, struct tool_call *call, json_t *record)
{
	if (call->result)
		return true;
	if (json_member_is(record, "type", "update")) {
		json_t *update = event_with_arguments("tool_execution_update", call);

		json_object_set(update, "partialResult", json_object_get(record, "partialResult"));
		json_set_default_new(update, "partialResult", json_pack("{s:[]}", "content"));
		events_emit_new(&agent->events, update);
		return true;
	}
	if (!json_member_is(record, "type", "result") || !tools_tidy_result(record))
		return false;
	call->result = json_incref(record);
	return true;
}

void call_finish(struct agent *agent, struct tool_call *call, const char *trouble)
{
	struct buf error = { 0 };

	call->job = NULL;
	if (!call->result) {
		terminal_await_interrupt(&agent->terminal);
		set_error(call, agent_aborted(agent) ? ABORTED : trouble);
	}
	/* A result that the hook could not see is withheld: the hook may be there to redact it. */
	if (!hook_revise_result(agent, call->block, call->arguments, call->result, &error))
		set_error(call, agent_aborted(agent) ? ABORTED : error.data);
	buf_release(&error);
	emit_end(agent, call);
}

bool call_record(struct agent *agent, struct tool_call *call, json_t *results)
{
	json_t *message = message_tool_result(call->block, call->result,
					      json_get_flag(call->result, "isError"));
	bool terminate = json_get_flag(call->result, "terminate");

	agent_add_message(agent, message, NULL, false);
	json_array_append_new(results, message);
	json_decref(call->result);
	json_decref(call->arguments);
	return terminate;
}
