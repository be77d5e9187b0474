/* One request to the llm stage, and its streamed reply. */
#include "message/message.h"
#include "model/context.h"
#include "model/reply.h"
#include "model/retry.h"
#include "agent.h"
#include "json/scan.h"

static bool can_keep(const struct agent *agent, const struct job *job)
{
	return agent->model.sent.pid == job->pid &&
	       agent->model.sent.revision == agent->session.revision && !context_is_filtered(agent);
}

static void begin_request(struct agent *agent, struct buf *request)
{
	struct model *model = &agent->model;

	if (!model->opening.len) {
		json_object_set(model->preamble, "sessionId",
				json_object_get(agent->session.header, "id"));
		json_add(&model->opening, model->preamble);
		model->opening.data[model->opening.len - 1] = ',';
	}
	buf_add(request, buf_span(&model->opening));
}

/* Returns the job that has the request, or NULL after appending the reason to *error. */
static struct job *send_request(struct agent *agent, struct buf *error)
{
	struct model *model = &agent->model;
	const struct job *resident = model->stage.job;
	struct buf request = { 0 };
	struct job *job = NULL;

	begin_request(agent, &request);
	if (resident && job_takes_input(resident) && can_keep(agent, resident))
		buf_printf(&request, "\"keep\":%zu,", model->sent.count);
	else
		model->sent.position = model->sent.count = 0;
	buf_add_text(&request, "\"messages\":");
	long added = context_add_messages(agent, model->sent.position, agent->session.length,
					  &request, error);
	buf_add_text(&request, "}\n");
	if (added >= 0 && (job = stage_begin(&model->stage, error))) {
		model->sent.pid = 0;
		model->sent.revision = agent->session.revision;
		model->sent.position = agent->session.length;
		model->sent.count += (size_t)added;
		sink_add_buf(&job->input, &request);
		stage_send(&model->stage, job);
	}
	buf_release(&request);
	return job;
}

static void start_streaming(struct agent *agent, struct span start_message)
{
	struct model *model = &agent->model;

	if (model->streaming)
		return;
	model->streaming = true;
	model->partial.start =
		scan_type(start_message) == '{' ? json_parse(start_message, NULL) : json_object();
	json_object_update_missing(model->partial.start, model->identity);
	events_emit_new(&agent->events, json_pack("{s:s, s:o}", "type", "message_start", "message",
						  partial_message(&model->partial)));
}

static bool is_block_event(struct span type)
{
	return span_starts_with(type, "\"text_") || span_starts_with(type, "\"thinking_") ||
	       span_starts_with(type, "\"toolcall_");
}

static void emit_update(struct agent *agent, struct span event)
{
	events_wrap(&agent->events,
		    "{\"type\":\"message_update\",\"assistantMessageEvent\":", event);
}

/* Passes a stream event on as bytes. False for the reply's last record. */
static bool relay(struct agent *agent, struct span record)
{
	enum { TYPE, INDEX, DELTA, PARTIAL, FIELD_COUNT };
	static const char *const names[] = { "type", "contentIndex", "delta", "partial" };
	struct partial *partial = &agent->model.partial;
	struct span field[FIELD_COUNT];

	if (partial_add_repeat(partial, record)) {
		emit_update(agent, record);
		return true;
	}
	scan_members(record, FIELD_COUNT, names, field);
	if (scan_string_is(field[TYPE], "start"))
		start_streaming(agent, scan_member(record, "message"));
	if (!is_block_event(field[TYPE]))
		return !scan_string_is(field[TYPE], "done") &&
		       !scan_string_is(field[TYPE], "error");

	start_streaming(agent, NO_SPAN);
	partial_note_event(partial, record, field[PARTIAL].data ? NO_SPAN : field[DELTA]);
	if (scan_string_is(field[TYPE], "text_delta"))
		partial_add_delta(partial, field[INDEX], "text", field[DELTA]);
	else if (scan_string_is(field[TYPE], "thinking_delta"))
		partial_add_delta(partial, field[INDEX], "thinking", field[DELTA]);
	else if (scan_string_is(field[TYPE], "toolcall_end"))
		partial_add_call(partial, field[INDEX], scan_member(record, "toolCall"));

	if (field[PARTIAL].data) { /* pi's in-process events repeat the message so far */
		json_t *event = json_parse(record, NULL);
		json_object_del(event, "partial");
		events_emit_new(&agent->events, json_pack("{s:s, s:o}", "type", "message_update",
							  "assistantMessageEvent", event));
	} else {
		emit_update(agent, record);
	}
	return true;
}

/* Reads up to the last record, which goes in *last, and on to a one-shot stage's exit. */
static enum record_status read_reply(struct agent *agent, struct job *job, json_t **last)
{
	struct span record;

	while (!agent_aborted(agent)) {
		enum record_status status = job_next(job, &record);

		if (status == RECORD_WAIT) {
			agent_wait(agent);
		} else if (status != RECORD_READY || !record_can_be_wrapped(record)) {
			return status;
		} else if (!*last && !relay(agent, record)) {
			*last = json_parse(record, NULL);
			if (agent->model.stage.resident)
				return status;
		}
	}
	return RECORD_WAIT;
}

/* Returns the reply's last record, or NULL after appending the reason to *error. */
static json_t *exchange(struct agent *agent, bool first_try, struct buf *error)
{
	struct model *model = &agent->model;
	struct job *job = send_request(agent, error);
	json_t *last = NULL;

	if (!job)
		return NULL;
	enum record_status status = read_reply(agent, job, &last);
	/* A resident stage may have died, or lost what it kept, before the request came. */
	bool again = first_try && !model->streaming &&
		     (last ? json_member_is(last, "errorKind", "resend")
			   : status == RECORD_END && stage_may_resend(&model->stage, job));
	if (!last && !again)
		stage_describe_failure(&model->stage, job, status, error);
	if (!again && json_get_flag(last, "canKeep"))
		model->sent.pid = job->pid;
	stage_finish(&model->stage, job, last != NULL);
	if (!again)
		return last;
	json_decref(last);
	return exchange(agent, false, error);
}

struct llm_error llm_error_of(const json_t *record)
{
	return (struct llm_error){
		.kind = json_member_is(record, "errorKind", "transient")  ? ERROR_TRANSIENT
			: json_member_is(record, "errorKind", "overflow") ? ERROR_OVERFLOW
									  : ERROR_FINAL,
		.retry_after_ms = json_get_integer(record, "retryAfterMs", -1),
	};
}

json_t *model_ask(struct agent *agent)
{
	struct model *model = &agent->model;
	struct buf error = { 0 };

	agent_take_changes(agent);
	recovery_make_room(agent);
	json_t *last = agent_halted(agent) ? NULL : exchange(agent, true, &error);
	json_t *reply = last ? reply_from_record(last, &model->partial, &error) : NULL;

	model->llm_error = llm_error_of(reply && message_failed(reply) ? last : NULL);
	if (!reply) {
		agent_fail(agent, &error);
		reply = agent_aborted(agent) ? reply_cut_short(&model->partial, "aborted",
							       "The run was aborted.")
					     : reply_cut_short(&model->partial, "error",
							       buf_text(&agent->failure));
	}
	if (!agent->config->loop.context_window)
		model->window = json_get_integer(last, "contextWindow", model->window);
	json_object_update_missing(reply, model->identity);
	json_decref(last);

	bool started = model->streaming;
	model->streaming = false;
	partial_release(&model->partial);
	agent_add_message(agent, reply, NULL, started);
	if (!message_failed(reply))
		recovery_note_success(agent, reply);
	return reply;
}
