#include "stream/outcome.h"

#include "base/utf8.h"
#include "wire/wire.h"

enum { ERROR_MESSAGE_MAX = 2000 };

/* A cost of 0 means that the reply was free, unless it is marked as unknown. */
static json_t *describe_usage(const struct reply *reply)
{
	const struct model *model = reply->model;
	json_t *usage = usage_to_json(&reply->usage, model ? model->cost : NULL);
	bool is_counted = json_get_integer(usage, "totalTokens", 0);
	bool is_priced = reply->usage.is_billed || (is_counted && model && model->is_priced);

	if (!is_priced && (is_counted || reply->first_shown))
		json_object_set_new(usage, "unpriced", json_true());
	return usage;
}

/* Leaves the object open. */
static void add_message(const struct reply *reply, const char *stop_reason)
{
	const struct model *model = reply->model;
	struct buf *out = reply->out;

	emit(out, "{'role':'assistant','content':[");
	for (const struct block *block = reply->first_shown; block; block = block->next_shown) {
		emit(out, ",");
		reply_add_block(out, block);
	}
	emit(out, "],'api':%s,'provider':%s,'model':%s,'usage':", model ? model->wire->name : "",
	     model ? model->provider : "", model ? model->id : "");
	json_add_new(out, describe_usage(reply));
	emit(out, ",'stopReason':%s,'timestamp':%d", stop_reason, reply->timestamp);
	if (reply->response_id.len)
		emit(out, ",'responseId':%j", buf_span(&reply->response_id));
}

void reply_start(struct reply *reply)
{
	if (reply->started)
		return;
	reply->started = true;
	emit(reply->out, "{'type':'start','message':");
	add_message(reply, "stop");
	emit(reply->out, "}}\n");
}

static void print_error(struct reply *reply)
{
	static const char *const kind_names[] = { [FAILURE_TRANSIENT] = "transient",
						  [FAILURE_OVERFLOW] = "overflow",
						  [FAILURE_RESEND] = "resend" };
	struct failure *failure = &reply->failure;
	struct span whole = buf_span(&failure->message), head = utf8_head(whole, ERROR_MESSAGE_MAX);
	struct buf line = { 0 };

	utf8_add_printable(&line, head);
	buf_add_text(&line, head.len < whole.len ? "..." : "");
	buf_release(&failure->message);
	failure->message = line;

	emit(reply->out, "{'type':'error','reason':'error','error':");
	add_message(reply, "error");
	emit(reply->out, ",'errorMessage':%q}", buf_span(&line));
	if (kind_names[failure->kind])
		emit(reply->out, ",'errorKind':%s", kind_names[failure->kind]);
	if (failure->kind == FAILURE_TRANSIENT && failure->retry_after_ms)
		emit(reply->out, ",'retryAfterMs':%d", failure->retry_after_ms);
	if (failure->status)
		emit(reply->out, ",'status':%d", (int64_t)failure->status);
	if (failure->is_spent)
		emit(reply->out, ",'quotaSpent':true");
}

/* The calls decide, whatever reason the provider gave. */
static void print_done(struct reply *reply)
{
	const char *reason = reply->stop == STOP_LENGTH ? "length"
			     : reply->call_ids          ? "toolUse"
							: "stop";

	emit(reply->out, "{'type':'done','reason':%s,'message':", reason);
	add_message(reply, reason);
	emit(reply->out, "}");
}

bool reply_lost_its_calls(const struct reply *reply)
{
	return reply->promised_calls && reply->stop == STOP_DONE && !reply->call_ids;
}

void reply_finish(struct reply *reply, bool can_keep)
{
	reply_end_all(reply);
	if (reply_lost_its_calls(reply) && !reply->may_lack_calls)
		failure_set(&reply->failure, FAILURE_TRANSIENT,
			    "the model stopped to call a tool, but the server sent no call");
	if (reply->failure.kind)
		print_error(reply);
	else
		print_done(reply);
	if (can_keep)
		emit(reply->out, ",'canKeep':true");
	if (reply->model && reply->model->context_window)
		emit(reply->out, ",'contextWindow':%d", reply->model->context_window);
	if (reply->model && reply->model->is_priced) {
		emit(reply->out, ",'rates':");
		json_add(reply->out, reply->model->cost);
	}
	emit(reply->out, ",'canDescribe':true}\n");
}
