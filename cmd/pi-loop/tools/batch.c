#include "tools/batch.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "message/message.h"
#include "tools/deferral.h"

enum { RUNNING_MAX = 64 };

/* The calls that run now. Those of a resident stage share its job. */
struct running {
	struct tool_call *calls[RUNNING_MAX];
	size_t count;
};

static void finish(struct caller *caller, struct running *running, struct tool_call *call,
		   const char *trouble)
{
	size_t kept = 0;

	for (size_t i = 0; i < running->count; i++)
		if (running->calls[i] != call)
			running->calls[kept++] = running->calls[i];
	running->count = kept;
	call_finish(caller, call, trouble);
}

/* The job has ended, misbehaved, outstayed the grace or been cancelled, and every call on it ends
 * with it. */
static void end_job(struct caller *caller, struct running *running, struct tool_call *first,
		    enum record_status status)
{
	struct running ended = { 0 };
	struct buf trouble = { 0 };

	for (size_t i = 0; i < running->count; i++)
		if (running->calls[i]->job == first->job)
			ended.calls[ended.count++] = running->calls[i];
	if (status == RECORD_WAIT && !halt_is_abort(caller->halt))
		buf_add_text(&trouble, CALL_CANCELLED);
	else
		stage_describe_failure(first->tool->stage, first->job, status, &trouble);
	if (first->job->signalled)
		buf_add_text(&trouble, "\nThis call's outcome is unknown. Check its effects before "
				       "you repeat it.");
	stage_finish(first->tool->stage, first->job, false);
	for (size_t i = 0; i < ended.count; i++)
		finish(caller, running, ended.calls[i], trouble.data);
	buf_release(&trouble);
}

/* The call that a record from this job is about. A job with one call need not say. */
static struct tool_call *addressee(const struct running *running, const struct tool_call *first,
				   const json_t *record)
{
	const json_t *id =
		first->tool->stage->resident ? json_object_get(record, "toolCallId") : NULL;
	struct tool_call *found = NULL;

	for (size_t i = 0; i < running->count; i++) {
		struct tool_call *call = running->calls[i];

		if (call->job != first->job || (id && !json_equal(id, call->id)))
			continue;
		if (found)
			return NULL;
		found = call;
	}
	return found;
}

/* A stage that can't end one call is killed, once none of its calls is wanted. */
static bool is_unwanted(const struct caller *caller, const struct running *running,
			struct tool_call *call)
{
	if (!call_is_cancelled(caller, call) || call->cancel_sent)
		return false;
	if (call->tool->can_cancel && call->tool->stage->resident) {
		sink_add_json_new(&call->job->input, json_pack("{s:s, s:O}", "type", "cancel",
							       "toolCallId", call->id));
		call->cancel_sent = true;
		return false;
	}
	for (size_t i = 0; i < running->count; i++)
		if (running->calls[i]->job == call->job &&
		    !call_is_cancelled(caller, running->calls[i]))
			return false;
	return true;
}

/* Handles one record, or the end, of the job that `first` runs on. False if there is neither. */
static bool step(struct caller *caller, struct running *running, struct tool_call *first)
{
	struct span text;
	bool is_over = is_unwanted(caller, running, first) || halt_is_overdue(caller->halt);
	enum record_status status = is_over ? RECORD_WAIT : job_next(first->job, &text);

	if (status == RECORD_WAIT && !is_over)
		return false;
	json_t *record = status == RECORD_READY && record_can_be_wrapped(text)
				 ? json_parse(text, NULL)
				 : NULL;
	bool is_end = first->tool->stage->resident &&
		      background_take_record(caller->tools->background, first->tool->stage, record);
	struct tool_call *call = record && !is_end ? addressee(running, first, record) : NULL;
	bool is_for_earlier_call = is_end || (!call && json_member_is(record, "type", "update"));

	if (is_over || (!is_for_earlier_call && (!call || !call_take_record(caller, call, record))))
		end_job(caller, running, first, status);
	else if (call && call->result && call->tool->stage->resident)
		finish(caller, running, call, NULL);
	json_decref(record);
	return true;
}

static void advance(struct caller *caller, struct running *running)
{
	bool progressed = false;

	for (size_t i = 0; i < running->count; i++)
		progressed |= step(caller, running, running->calls[i]);
	if (!progressed)
		events_wait(caller->events, caller->halt->deadline);
}

/* A stage that has died is started again only when the calls that were on it have ended. */
static bool has_room_for(const struct running *running, const struct tool_call *call)
{
	const struct job *job = call->tool && call->tool->stage ? call->tool->stage->job : NULL;

	for (size_t i = 0; job && !job_takes_input(job) && i < running->count; i++)
		if (running->calls[i]->job == job)
			return false;
	return running->count < RUNNING_MAX;
}

/* Each call is prepared in order; then they run together; then their messages follow in order.
 * Returns whether all asked to terminate. */
static bool run_together(struct caller *caller, json_t *reply, struct tool_call *calls,
			 size_t count, json_t *results)
{
	struct running running = { 0 };
	bool terminate = true, is_deferred = false;

	for (size_t i = 0; i < count; i++) {
		call_prepare(caller, &calls[i], reply);
		is_deferred |= calls[i].deferral != NULL;
	}
	if (is_deferred) {
		calls_defer(caller, calls, count);
		return false;
	}
	calls_commit(caller, calls, count);
	caller->tools->background->other_readers++;
	for (size_t next = 0; next < count || running.count;) {
		if (next == count || !has_room_for(&running, &calls[next])) {
			advance(caller, &running);
			continue;
		}
		struct tool_call *call = &calls[next++];
		if (!call->result)
			call_launch(caller, call);
		if (call->job)
			running.calls[running.count++] = call;
	}
	caller->tools->background->other_readers--;
	background_record_changes(caller->tools->background);
	for (size_t i = 0; i < count; i++)
		terminate &= call_record(caller, &calls[i], results);
	return terminate;
}

/* Some open models leak their own notation into a name: functions.read, default_api:read,
 * functions.read:0 or read<|channel|>commentary. */
static void correct_name(const struct tools *tools, json_t *call)
{
	static const char *const prefixes[] = { "functions.", "functions/",   "function.",
						"tools.",     "default_api.", "default_api:" };
	const char *name = json_get_string(call, "name", ""), *rest = name;

	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (span_starts_with(span_of(name), prefixes[i]))
			rest = name + strlen(prefixes[i]);
	char *bare = span_copy(span_trim((struct span){ rest, strcspn(rest, ":<") }));

	if (!tools_find(tools, name) && tools_find(tools, bare))
		json_object_set_new(call, "name", json_text(span_of(bare)));
	free(bare);
}

void batch_receive(struct caller *caller, json_t *reply)
{
	json_t *calls = message_calls(reply);

	for (size_t i = 0; i < json_array_size(calls); i++)
		correct_name(caller->tools, json_array_get(calls, i));
	json_decref(calls);
	if (caller->hooks->before_tool.count && !message_failed(reply))
		session_annotate_new(&caller->transcript->session, "held", json_true());
}

bool batch_run(struct caller *caller, json_t *reply, const json_t *notes, json_t *results)
{
	json_t *blocks = message_calls(reply);
	size_t count = json_array_size(notes ? notes : blocks);
	struct tool_call *calls = xcalloc(count, sizeof(*calls));
	/* Under Landlock, one call could change a hook's script while that hook sees another. */
	bool exposes_hooks = caller->hooks->sandbox->is_landlock && caller->hooks->after_tool.count;
	bool sequential = exposes_hooks ||
			  settings_is(caller->tools->settings, SET_TOOL_EXECUTION, "sequential") ||
			  json_member_is(reply, "stopReason", "length");
	bool terminate = true;

	for (size_t i = 0; i < count; i++) {
		struct tool_call *call = &calls[i];

		call->note = json_array_get(notes, i);
		call->block =
			notes ? json_object_get(call->note, "call") : json_array_get(blocks, i);
		/* Now, since an earlier call of the batch may change the same file. */
		call->changed_file = deferral_changed_file(call->note, caller->setup->directory);
		call->tool = tools_find(caller->tools, json_get_string(call->block, "name", ""));
		sequential |= call->tool && call->tool->sequential;
	}
	size_t at = 0;
	for (size_t size = sequential ? 1 : count; at < count && !caller->hooks->deferred;
	     at += size)
		terminate &= run_together(caller, reply, calls + at, size, results);
	calls_hold_back(caller, calls + at, count - at);
	json_object_clear(caller->cancelled);
	json_decref(blocks);
	free(calls);
	return caller->hooks->has_results = !terminate;
}
