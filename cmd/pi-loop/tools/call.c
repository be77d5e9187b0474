#include "tools/call.h"

#include <stdio.h>

#include "agent/pause.h"
#include "base/platform.h"
#include "message/message.h"
#include "pi/mask.h"
#include "pi/secrets.h"
#include "schema/schema.h"
#include "session/open_calls.h"
#include "tools/deferral.h"
#include "tools/on_demand.h"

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

static bool is_in_state(const struct tool_call *call, const char *state)
{
	return json_member_is(call->note, "state", state);
}

static void set_error(struct tool_call *call, const char *text)
{
	/* What a sub-agent spent counts even if its result is withheld. */
	json_t *error = json_pack("{s:o, s:{}, s:b, s:O*}", "content",
				  message_text_content(span_of(text)), "details", "isError", true,
				  "usage", json_object_get(call->result, "usage"));

	if (call->terminates)
		json_object_set_new(error, "terminate", json_true());
	secrets_load();
	mask_json(error);
	json_decref(call->result);
	call->result = error;
}

static void emit_end(struct caller *caller, const struct tool_call *call)
{
	json_t *end = event("tool_execution_end", call);
	size_t index;
	json_t *id;

	json_array_foreach (caller->pending, index, id)
		if (id == json_object_get(call->block, "id"))
			json_array_remove(caller->pending, index);
	json_object_del(caller->cancelled, json_get_string(call->block, "id", ""));
	json_object_set(end, "result", call->result);
	json_object_set_new(end, "isError", json_boolean(json_get_flag(call->result, "isError")));
	if (call->started_ms)
		json_object_set_new(end, "durationMs",
				    json_integer(clock_monotonic_ms() - call->started_ms));
	events_emit_new(caller->events, end);
}

/* Releases *reason. */
static void refuse(struct caller *caller, struct tool_call *call, struct buf *reason)
{
	set_error(call, halt_is_abort(caller->halt) && !is_in_state(call, CALL_STARTED)
				? NOT_RUN_ABORTED
				: buf_text(reason));
	emit_end(caller, call);
	buf_release(reason);
}

static bool may_start(const struct caller *caller, struct buf *reason)
{
	if (halt_is_stopping(caller->halt))
		buf_printf(reason, "This call was not run: %s", buf_text(&caller->halt->failure));
	return !halt_is_stopping(caller->halt);
}

static bool validate(const struct caller *caller, struct tool_call *call, const json_t *reply,
		     struct buf *reason)
{
	const json_t *unparsed = json_object_get(call->block, "argumentsError");

	if (json_member_is(reply, "stopReason", "length")) {
		buf_add_text(reason, CUT_OFF);
	} else if (!call->tool) {
		buf_printf(reason, "There is no tool named \"%s\". The tools are: ",
			   json_get_string(call->block, "name", ""));
		json_add_new(reason, tools_names(caller->tools));
	} else if (unparsed && !json_is_null(unparsed)) {
		buf_printf(reason,
			   "This call was not run: its arguments are not valid JSON (%s). Send it "
			   "again.",
			   json_get_string(call->block, "argumentsError", "no reason given"));
	} else {
		call->arguments =
			(call->tool->stage ? schema_check_arguments : schema_check_answer)(
				json_object_get(call->tool->definition, "parameters"),
				json_object_get(call->block, "arguments"), reason);
	}
	return call->arguments &&
	       (!call->tool->stage || mask_allows_call(call->tool->name, call->arguments, reason));
}

/* Whether the arguments are those that `pi-ctl pending` showed. */
static bool is_as_shown(const struct tool_call *call)
{
	const json_t *shown = json_object_get(call->note, "args");
	return shown ? json_equal(shown, call->arguments) : !call->is_rewritten;
}

static void rule(struct caller *caller, struct tool_call *call, json_t *reply,
		 struct hearing *hearing)
{
	bool approved = is_in_state(call, CALL_APPROVED);
	/* A run that takes a batch up may lack the hooks of the run that deferred it. */
	bool lacks_hooks = call->note && !approved && !caller->hooks->before_tool.count;

	if (!call->tool->stage) {
		hearing->ruling = RULING_ALLOW;
	} else if (lacks_hooks && json_get_flag(call->note, "blocked")) {
		buf_add_text(&hearing->reason, "This call was blocked, and did not run.");
	} else if (lacks_hooks && !json_get_flag(call->note, "allowed")) {
		hearing->ruling = RULING_DEFER;
		buf_add_text(&hearing->reason,
			     "This run lacks the gate or hook that was to judge the call.");
	} else {
		hearing->parameters = json_object_get(call->tool->definition, "parameters");
		hearing->approved = approved;
		hearing->arguments = call->arguments;
		hooks_rule_on_call(caller->hooks, call->block, reply, hearing);
		call->arguments = hearing->arguments;
		call->is_rewritten = hearing->is_rewritten;
	}
	if (hearing->ruling == RULING_ALLOW && approved && !is_as_shown(call)) {
		hearing->ruling = RULING_DEFER;
		buf_add_text(&hearing->reason,
			     "The hooks now give this call other arguments than were approved.");
	}
}

void call_prepare(struct caller *caller, struct tool_call *call, json_t *reply)
{
	struct hearing hearing = { .ruling = RULING_BLOCK };
	struct buf *reason = &hearing.reason;

	json_array_append(caller->pending, json_object_get(call->block, "id"));
	events_emit_new(caller->events, event_with_arguments("tool_execution_start", call));
	if (is_in_state(call, CALL_DENIED) || is_in_state(call, CALL_STARTED))
		open_calls_explain(call->note, reason);
	else if (call->changed_file)
		buf_printf(reason,
			   "This call was approved, but did not run: %s has changed since the call "
			   "was shown. Read the file again, and send a new call.",
			   call->changed_file);
	else if (may_start(caller, reason) && validate(caller, call, reply, reason))
		rule(caller, call, reply, &hearing);
	call->terminates = hearing.terminate;
	if (hearing.ruling == RULING_BLOCK)
		refuse(caller, call, reason);
	else if (hearing.ruling == RULING_DEFER)
		call->deferral = json_text(buf_span(reason));
	buf_release(reason);
}

/* Steals states. The run's flags are stored first, so that no kill leaves calls without them. */
static void pause_run_new(struct caller *caller, json_t *states)
{
	const struct resolved *setup = caller->setup;
	struct buf error = { 0 };
	bool has_flags = pause_store(caller->transcript->dir, &setup->flags, &setup->settings,
				     setup->directory, &error);

	if (!has_flags)
		halt_fail(caller->halt, &error);
	transcript_note_calls_new(caller->transcript, states);
	caller->hooks->deferred = transcript_sync(caller->transcript) && has_flags;
}

void calls_defer(struct caller *caller, struct tool_call *calls, size_t count)
{
	json_t *states = json_object();

	for (struct tool_call *call = calls; call < calls + count; call++) {
		json_t *note = call->deferral ? json_pack("{s:s, s:o}", "state", CALL_DEFERRED,
							  "reason", call->deferral)
					      : json_pack("{s:b, s:b}", "allowed", !call->result,
							  "blocked", call->result != NULL);

		if (call->deferral && (call->is_rewritten || json_object_get(call->note, "args")))
			json_object_set(note, "args", call->arguments);
		if (call->deferral)
			deferral_describe(note, &caller->transcript->session, call->block,
					  call->arguments, caller->setup->directory);
		json_object_set_new(states, json_get_string(call->block, "id", ""), note);
		json_decref(call->result);
		json_decref(call->arguments);
	}
	json_array_clear(caller->pending);
	pause_run_new(caller, states);
}

json_t *caller_cancel(struct caller *caller, const json_t *ids)
{
	json_t *known = json_array();
	size_t index;
	json_t *id;

	json_array_foreach (caller->pending, index, id) {
		if (json_array_size(ids) && !json_lists(ids, json_string_value(id)))
			continue;
		json_object_set_new(caller->cancelled, json_string_value(id), json_null());
		json_array_append(known, id);
	}
	return known;
}

bool call_is_cancelled(const struct caller *caller, const struct tool_call *call)
{
	return (halt_is_abort(caller->halt) && caller->halt->spares_tools) ||
	       json_object_get(caller->cancelled, json_get_string(call->block, "id", ""));
}

void calls_commit(struct caller *caller, const struct tool_call *calls, size_t count)
{
	json_t *states = json_object();
	bool may_change_things = false;

	caller->spender_count = 0;
	for (const struct tool_call *call = calls; call < calls + count; call++) {
		if (call->result)
			continue;
		bool may_write = call->tool->stage && !call->tool->read_only;

		if (may_write)
			checkpoint_add_call(caller->checkpoint, call->tool->name, call->arguments);
		caller->spender_count += may_write;
		may_change_things |= may_write || call->note;
		if (caller->hooks->before_tool.count || call->note)
			json_object_set_new(states, json_get_string(call->block, "id", ""),
					    json_pack("{s:s}", "state", CALL_STARTED));
	}
	checkpoint_before_calls(caller->checkpoint);
	transcript_note_calls_new(caller->transcript, states);
	/* A power cut must not keep a call's effect and lose the record of the call. */
	if (may_change_things)
		transcript_sync(caller->transcript);
}

/* Returns a new object of variables for the agents that the call may start, or NULL. */
static json_t *hand_budget_to(const struct caller *caller, struct tool_call *call)
{
	struct stage *stage = call->tool->stage;
	unsigned long long number;

	if (!caller->spending->count)
		return NULL;
	platform_random(&number, sizeof(number));
	snprintf(call->tag, sizeof(call->tag), "%llx", number);
	json_t *variables = stage->is_confined
				    ? spending_share(caller->spending, caller->spender_count)
				    : spending_variables(caller->spending, call->tag);

	if (!stage->resident)
		env_set_all(&stage->env, variables);
	return variables;
}

void call_launch(struct caller *caller, struct tool_call *call)
{
	struct buf reason = { 0 };

	if (!call->tool->stage) {
		call->result =
			call->tool == &caller->tools->search
				? on_demand_search(caller->tools, &caller->transcript->session,
						   call->arguments)
				: answer_take_call(caller->hooks->answer, call->arguments);
		emit_end(caller, call);
		return;
	}
	json_t *variables = hand_budget_to(caller, call);
	bool is_cancelled = call_is_cancelled(caller, call);

	if (is_cancelled)
		buf_add_text(&reason, "The user cancelled this call before it started.");
	if (is_cancelled || !may_start(caller, &reason) ||
	    !(call->job = stage_begin(call->tool->stage, &reason))) {
		refuse(caller, call, &reason);
		json_decref(variables);
		return;
	}
	call->started_ms = clock_monotonic_ms();
	call->id =
		background_unused_id(caller->tools->background, json_object_get(call->block, "id"));
	sink_add_json_new(&call->job->input,
			  json_pack("{s:s, s:O, s:s, s:O, s:o*, s:s*}", "type", "toolCall", "id",
				    call->id, "name", call->tool->name, "arguments",
				    call->arguments, "env", variables, "waitsFor",
				    open_calls_awaited_session(
					    json_object_get(call->note, "waitsFor") ? call->note
										    : call->block,
					    caller->transcript->dir)));
	stage_send(call->tool->stage, call->job);
}

/* Hands a call whose result has "continues" over to the background. */
static void let_continue(const struct caller *caller, struct tool_call *call, json_t *kind)
{
	json_t *log = json_object_get(json_object_get(call->result, "details"), "log");
	json_t *job = json_pack("{s:O, s:O, s:O*, s:O, s:O, s:s, s:b}", "toolCallId", call->id,
				"kind", kind, "log", json_is_string(log) ? log : NULL, "call",
				call->block, "args", call->arguments, "tag", call->tag, "canCancel",
				call->tool->can_cancel);
	struct buf error = { 0 };

	buf_add_text(&error, "This call was ended, as it cannot go on in the background: ");
	if (!background_add_new(caller->tools->background, call->tool->stage, job, &error))
		set_error(call, error.data);
	else
		*call->tag = '\0'; /* the job has it now */
	buf_release(&error);
}

bool call_take_record(struct caller *caller, struct tool_call *call, json_t *record)
{
	json_t *kind = json_object_get(record, "continues");
	bool continues = is_one_of(json_get_string(record, "continues", ""), "job|service");
	bool is_resident = call->tool->stage->resident;

	/* A stage that is not resident is waited for anyway, so the call's end is its result. */
	if (continues && !is_resident)
		return true;
	if (call->result)
		return true;
	secrets_load(); /* the call may have signed in, or saved a key */
	if (json_member_is(record, "type", "update")) {
		json_t *update = event_with_arguments("tool_execution_update", call);

		mask_update(json_object_get(record, "partialResult"), &call->begun_secret);
		json_object_set(update, "partialResult", json_object_get(record, "partialResult"));
		json_set_default_new(update, "partialResult", json_pack("{s:[]}", "content"));
		events_emit_new(caller->events, update);
		return true;
	}
	caller->tools->changed |= json_get_flag(record, "toolsChanged");
	if (!is_one_of(json_get_string(record, "type", ""), "result|ended") ||
	    !tools_tidy_result(record))
		return false;
	mask_json(record);
	call->result = json_incref(record);
	if (continues)
		let_continue(caller, call, kind);
	json_object_del(record, "continues");
	return true;
}

static bool waits_for_a_session(const struct tool_call *call)
{
	return json_is_string(json_object_get(call->result, "waitsFor"));
}

/* The call stays open, and a later run sends it again. What it has spent is stored with the note.
 */
static void leave_waiting(struct caller *caller, struct tool_call *call)
{
	struct transcript *transcript = caller->transcript;
	json_t *note = json_pack(
		"{s:s, s:s, s:o}", "state", CALL_DEFERRED, "reason",
		"Its sub-agent belongs to the original of this session, so it would start anew.",
		"waitsFor", deferral_awaiting(transcript->dir, call->result));

	deferral_describe(note, &transcript->session, call->block, NULL, NULL);
	session_annotate_new(&transcript->session, "usage",
			     json_incref(json_object_get(call->result, "usage")));
	pause_run_new(caller, json_pack("{s:o}", json_get_string(call->block, "id", ""), note));
	json_array_clear(caller->pending);
	json_decref(call->result);
	json_decref(call->arguments);
}

void calls_hold_back(struct caller *caller, const struct tool_call *calls, size_t count)
{
	json_t *states = json_object();

	for (const struct tool_call *call = calls; call < calls + count; call++)
		if (!caller->hooks->before_tool.count && !call->note)
			json_object_set_new(states, json_get_string(call->block, "id", ""),
					    json_pack("{s:n, s:b}", "state", "allowed", true));
	transcript_note_calls_new(caller->transcript, states);
}

static void revise(struct caller *caller, struct tool_call *call)
{
	struct buf error = { 0 };

	/* A result that the hook could not see is withheld: the hook may be there to redact it. */
	if (!hooks_revise_result(caller->hooks, call->block, call->arguments, call->result, &error))
		set_error(call, halt_is_abort(caller->halt) ? ABORTED : error.data);
	else if (caller->hooks->after_tool.count)
		mask_json(call->result);
	buf_release(&error);
}

void caller_revise_ended(const json_t *job, json_t *ended, void *context)
{
	struct caller *caller = context;
	struct tool_call call = { .block = json_object_get(job, "call"),
				  .arguments = json_object_get(job, "args"),
				  .result = json_copy(ended) };

	if (!tools_tidy_result(call.result))
		set_error(&call,
			  "The tool stage reported the end with content that cannot be used.");
	secrets_load();
	mask_json(call.result);
	revise(caller, &call);
	spending_charge_end(caller->spending, json_get_string(job, "tag", ""), call.result);
	json_object_clear(ended);
	json_object_update_new(ended, call.result);
}

void call_finish(struct caller *caller, struct tool_call *call, const char *trouble)
{
	call->job = NULL;
	json_decref(call->id);
	buf_release(&call->begun_secret);
	if (waits_for_a_session(call))
		return;
	if (!call->result) {
		halt_await_interrupt(caller->halt);
		set_error(call, halt_is_abort(caller->halt) ? ABORTED : trouble);
	}
	revise(caller, call);
	emit_end(caller, call);
}

bool call_record(struct caller *caller, struct tool_call *call, json_t *results)
{
	if (call->started_ms)
		spending_charge_result(caller->spending, *call->tag ? call->tag : NULL,
				       call->result);
	if (waits_for_a_session(call)) {
		leave_waiting(caller, call);
		return false;
	}
	json_t *message = message_tool_result(call->block, call->result,
					      json_get_flag(call->result, "isError"));
	bool terminate = json_get_flag(call->result, "terminate");

	terminal_reclaim(caller->hooks->terminal);
	transcript_add(caller->transcript, message, NULL, false);
	json_array_append_new(results, message);
	json_decref(call->result);
	json_decref(call->arguments);
	return terminate;
}
