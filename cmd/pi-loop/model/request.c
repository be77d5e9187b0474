#include "model/request.h"

#include "message/message.h"
#include "message/usage.h"
#include "tools/deferral.h"
#include "json/scan.h"

/* Returns the job that has the request, or NULL after appending the reason to *error. */
static struct job *send_request(struct request *request, struct buf *error)
{
	struct model *model = request->model;
	struct buf text = { 0 };
	struct job *job = NULL;

	if (stage_reject_extra_reply(&model->stage, error))
		return NULL;
	request->delta_size = request->other_size = 0;
	model_open_request(model, &text);
	if (context_add_news(request->context, &model->kept, &text, error) &&
	    (job = stage_begin(&model->stage, error))) {
		buf_add_text(&text, "}\n");
		sink_add_buf(&job->input, &text);
		stage_send(&model->stage, job);
	}
	buf_release(&text);
	return job;
}

static void start_streaming(struct request *request, struct span start_message)
{
	if (request->streaming)
		return;
	request->streaming = true;
	request->partial.start =
		scan_type(start_message) == '{' ? json_parse(start_message, NULL) : json_object();
	json_object_update_missing(request->partial.start, request->model->identity);
	events_emit_new(request->events, json_pack("{s:s, s:o}", "type", "message_start", "message",
						   partial_message(&request->partial)));
}

static bool is_block_event(struct span type)
{
	return span_starts_with(type, "\"text_") || span_starts_with(type, "\"thinking_") ||
	       span_starts_with(type, "\"toolcall_");
}

static bool ends_reply(struct span type)
{
	return scan_string_is(type, "done") || scan_string_is(type, "error");
}

/* Passes a stream event on as bytes. False for the reply's last line. */
static bool relay(struct request *request, struct span record)
{
	enum { TYPE, INDEX, DELTA, PARTIAL, FIELD_COUNT };
	static const char *const names[] = { "type", "contentIndex", "delta", "partial" };
	struct partial *partial = &request->partial;
	struct span field[FIELD_COUNT];

	scan_members(record, FIELD_COUNT, names, field);
	if (scan_string_is(field[TYPE], "start"))
		start_streaming(request, scan_member(record, "message"));
	if (ends_reply(field[TYPE]))
		return false;
	*(field[DELTA].data ? &request->delta_size : &request->other_size) +=
		record.len - field[PARTIAL].len;
	if (!is_block_event(field[TYPE]))
		return true;

	start_streaming(request, NO_SPAN);
	if (scan_string_is(field[TYPE], "text_delta"))
		partial_add_delta(partial, field[INDEX], "text", field[DELTA]);
	else if (scan_string_is(field[TYPE], "thinking_delta"))
		partial_add_delta(partial, field[INDEX], "thinking", field[DELTA]);
	else if (scan_string_is(field[TYPE], "toolcall_end"))
		partial_add_call(partial, field[INDEX], scan_member(record, "toolCall"));

	if (field[PARTIAL].data) { /* pi's in-process events repeat the message so far */
		json_t *event = json_parse(record, NULL);
		json_object_del(event, "partial");
		events_emit_new(request->events, json_pack("{s:s, s:o}", "type", "message_update",
							   "assistantMessageEvent", event));
	} else {
		events_wrap(request->events,
			    "{\"type\":\"message_update\",\"assistantMessageEvent\":", record);
	}
	return true;
}

/* Returns the next record's status, which is RECORD_WAIT only after an abort. */
static enum record_status next_record(struct request *request, struct job *job, struct span *record)
{
	enum record_status status = RECORD_WAIT;

	if (request->delta_size > job->output_max || request->other_size > job->output_max) {
		partial_forget_blocks(&request->partial); /* no session could hold them */
		return job_refuse_output(job);
	}
	while (!halt_is_abort(request->halt) && (status = job_next(job, record)) == RECORD_WAIT)
		events_wait(request->events, NEVER);
	return status;
}

/* Reads up to the last line of a reply, which goes in *last. */
static enum record_status read_reply(struct request *request, struct job *job, json_t **last)
{
	enum record_status status;
	struct span record;

	while ((status = next_record(request, job, &record)) == RECORD_READY &&
	       record_can_be_wrapped(record)) {
		if (!relay(request, record)) {
			*last = json_parse(record, NULL);
			break;
		}
	}
	return status;
}

/* Reads on to the exit of a stage that is not resident, and returns the line that counts. A stage
 * such as 'first || second' may start over after an error. A second reply after a good one is a
 * failure, as nothing tells which was meant. Steals `last`. */
static json_t *read_further_replies_new(struct request *request, struct job *job, json_t *last)
{
	struct span record;
	bool has_started_over = false;

	while (next_record(request, job, &record) == RECORD_READY &&
	       record_can_be_wrapped(record)) {
		bool has_failed = json_member_is(last, "type", "error");

		if (has_failed && !has_started_over)
			partial_forget_blocks(&request->partial);
		has_started_over = true;
		if (has_failed && relay(request, record))
			continue;
		request->other_size += record.len;
		if (!ends_reply(scan_member(record, "type")))
			continue;
		last = reply_merge_lines_new(last, json_parse(record, NULL));
		if (!has_failed)
			break;
		has_started_over = false;
	}
	return last;
}

/* Returns the reply's last record, or NULL after appending the reason to *error. */
static json_t *exchange(struct request *request, bool first_try, struct buf *error)
{
	struct model *model = request->model;
	struct job *job = send_request(request, error);
	json_t *last = NULL;

	if (!job)
		return NULL;
	enum record_status status = read_reply(request, job, &last);
	if (last && !model->stage.resident)
		last = read_further_replies_new(request, job, last);
	/* A resident stage may have died, or lost what it kept, before the request came. */
	bool again = first_try && !request->streaming &&
		     (last ? json_member_is(last, "errorKind", "resend")
			   : status == RECORD_END && stage_may_resend(&model->stage, job));
	if (!last && !again)
		stage_describe_failure(&model->stage, job, status, error);
	if (!again)
		model_take_facts(model, last, job->pid);
	stage_finish(&model->stage, job, last != NULL);
	if (!again)
		return last;
	json_decref(last);
	return exchange(request, false, error);
}

/* Some servers cut an over-long prompt's reply to nothing rather than refuse it. */
static bool is_silent_overflow(const struct model *model, const json_t *reply)
{
	const json_t *usage = json_object_get(reply, "usage");
	double input = json_number_value(json_object_get(usage, "input")) +
		       json_number_value(json_object_get(usage, "cacheRead"));

	return json_member_is(reply, "stopReason", "length") &&
	       !json_get_integer(usage, "output", 0) && model->window > 0 &&
	       input >= 0.99 * (double)model->window;
}

/* Claude counts the input as a stream starts, and the output only as it ends. So a stream that was
 * cut reports far less output than came. */
static void price_uncounted_output(json_t *usage, const json_t *rates, const json_t *estimate)
{
	json_int_t counted = json_get_integer(usage, "output", 0),
		   seen = json_get_integer(estimate, "output", 0);

	if (!rates || !(usage_tokens(usage) > 0) || counted > seen / 4)
		return;
	json_t *missing = json_pack("{s:I}", "output", seen - counted);
	usage_set_cost(usage, usage_cost(usage) + usage_cost_at(missing, rates));
	json_object_set_new(usage, "estimated", json_true());
	json_decref(missing);
}

/* `is_priced` is known only before the reply's usage is filled in with zeros. */
static void charge(const struct request *request, json_t *reply, bool is_priced)
{
	const struct model *model = request->model;
	json_t *usage = json_object_get(reply, "usage"),
	       *content = json_object_get(reply, "content");
	bool has_output = !message_failed(reply) || json_array_size(content) ||
			  json_get_integer(usage, "output", 0) > 0;

	if ((!is_priced || message_failed(reply)) && has_output &&
	    (model->rates || request->spending->count)) {
		struct buf output = { 0 };

		json_add(&output, content);
		json_t *estimate = usage_estimate(model_context_tokens(model), output.len);
		if (!is_priced)
			spending_price(request->spending, usage, model->rates, estimate);
		if (message_failed(reply) && json_array_size(content))
			price_uncounted_output(usage, model->rates, estimate);
		json_decref(estimate);
		buf_release(&output);
	}
	spending_charge(request->spending, usage, message_failed(reply) ? NULL : model_name(model));
}

json_t *request_reply(struct request *request, bool *started)
{
	struct model *model = request->model;
	struct halt *halt = request->halt;
	struct buf error = { 0 };
	json_t *own = halt_is_stopping(halt)
			      ? NULL
			      : deferral_own_reply(model->session, request->spending->dir);

	if (own) {
		*started = false;
		return own;
	}
	retry_await_turn(request->retry);
	json_t *last = halt_is_stopping(halt) ? NULL : exchange(request, true, &error);
	bool is_priced = usage_is_priced(usage_on_line(last));
	json_t *reply = last ? reply_from_record(last, &request->partial, &error) : NULL;

	request->llm_error = llm_error_of(reply && message_failed(reply) ? last : NULL);
	if (!reply) {
		halt_fail(halt, &error);
		reply = halt_is_abort(halt)
				? reply_cut_short(&request->partial, "aborted",
						  halt->status == EXIT_BUDGET ? OUT_OF_BUDGET_REPLY
									      : ABORTED_REPLY)
				: reply_cut_short(&request->partial, "error",
						  buf_text(&halt->failure));
	}
	charge(request, reply, is_priced);
	if (reply_fail_if_empty(reply))
		request->llm_error = (struct llm_error){ ERROR_TRANSIENT, .retry_after_ms = 0 };
	if (model->fallbacks_taken)
		json_object_set_new(reply, "fallback", json_true());
	if (is_silent_overflow(model, reply))
		request->llm_error.kind = ERROR_OVERFLOW;
	json_object_update_missing(reply, model->identity);
	request->budget->turns += !message_failed(reply);
	json_decref(last);

	*started = request->streaming;
	request->streaming = false;
	partial_release(&request->partial);
	return reply;
}
