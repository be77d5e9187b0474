#include "model/compaction.h"

#include "pi/setup.h"

/* In tokens. A small window scales both down. */
enum { RESERVE_MAX = 16384, KEPT_MAX = 20000 };

static const char *const reason_names[] = { "threshold", "overflow", "manual" };

void compaction_start(struct compaction *compaction)
{
	const struct settings *settings = compaction->model->settings;
	struct stage_host *host = &compaction->halt->host;
	struct stage *stage = &compaction->stage;

	stage_init(stage, host, "compact stage", settings_text(settings, SET_COMPACT_CMD));
	stage->may_be_slow = true;
	if (stage->name)
		return;
	stage_init_toolkit(stage, host, "compact stage", "pi-compact", false);
	settings_add_flags(settings, SETTING_PROVIDER | SETTING_SUMMARY, &stage->argv);
}

static int64_t at_most(int64_t value, int64_t limit)
{
	return value < limit ? value : limit;
}

static int64_t context_tokens(const struct compaction *compaction)
{
	return session_context_tokens(compaction->session,
				      (int64_t)compaction->model->opening.len / 4);
}

/* What settings.json says for this model, else for all. */
static int64_t tokens_for(const struct model *model, const char *key, int64_t usual)
{
	const json_t *all = pi_setup_get("compaction");
	const json_t *own = json_object_get(json_object_get(all, "modelOverrides"),
					    json_get_string(model->preamble, "model", ""));
	int64_t tokens = json_get_integer(own, key, json_get_integer(all, key, -1));

	return tokens >= 0 ? tokens : usual;
}

bool compaction_is_due(struct compaction *compaction)
{
	int64_t window = compaction->model->window;
	int64_t reserve = tokens_for(compaction->model, "reserveTokens", RESERVE_MAX);

	if (compaction->turns_to_skip) {
		compaction->turns_to_skip--;
		return false;
	}
	/* A reserve that was meant for a larger model would summarise at every turn. */
	reserve = at_most(reserve, reserve == RESERVE_MAX ? window / 4 : window * 3 / 4);
	return window > 0 && context_tokens(compaction) > window - reserve;
}

/* An earlier summary, always first, is fed in apart from the messages. */
static size_t first_unsummarised(const struct session *session)
{
	return session->length && session->transcript[0] == session->compaction;
}

/* The first position to keep whole. It is never a tool result, which needs its call. */
static size_t choose_cut(const struct compaction *compaction, size_t length)
{
	const struct session *session = compaction->session;
	size_t first = first_unsummarised(session), cut = length;
	int64_t window = compaction->model->window > 0 ? compaction->model->window : INT32_MAX;
	int64_t total = 0, tail = 0;

	for (size_t at = first; at < length; at++)
		total += session_at(session, at)->weight;
	int64_t kept = tokens_for(compaction->model, "keepRecentTokens", KEPT_MAX);
	int64_t budget = at_most(at_most(window / 4, kept), total / 2);
	for (size_t at = length; at-- > first;) {
		const struct entry *entry = session_at(session, at);

		tail += entry->weight;
		if (tail > budget && cut < length)
			break;
		if (entry->role != ROLE_USER && entry->role != ROLE_ASSISTANT)
			continue;
		/* A last round of results that would itself crowd the window is summarised too. */
		if (entry->role == ROLE_ASSISTANT && cut == length &&
		    tail > at_most(window / 2, 2 * KEPT_MAX))
			break;
		cut = at;
	}
	return cut;
}

bool compaction_may_help(const struct compaction *compaction, size_t length)
{
	return !settings_is(compaction->model->settings, SET_AUTO_COMPACT, "off") &&
	       !compaction->overflowed && !halt_is_stopping(compaction->halt) &&
	       choose_cut(compaction, length) > first_unsummarised(compaction->session);
}

static bool build_request(struct compaction *compaction, size_t cut, const char *instructions,
			  struct buf *request, struct buf *error)
{
	const struct session *session = compaction->session;
	const json_t *preamble = compaction->model->preamble;
	size_t first = first_unsummarised(session);

	json_add_new(
		request,
		json_pack("{s:s, s:O?, s:O*, s:O*, s:o*, s:o*, s:O*}", "type", "compact", "model",
			  json_object_get(preamble, "model"), "thinkingLevel",
			  json_object_get(preamble, "thinkingLevel"), "sessionId",
			  json_object_get(session->header, "id"), "contextWindow",
			  compaction->model->window > 0 ? json_integer(compaction->model->window)
							: NULL,
			  "instructions",
			  instructions && *instructions ? json_text(span_of(instructions)) : NULL,
			  "previousSummary",
			  first ? json_object_get(session_at(session, 0)->data, "summary") : NULL));
	request->data[request->len - 1] = ',';
	bool ok = context_add_messages(compaction->context, first, cut, request, error);
	buf_add_char(request, '}');
	return ok;
}

/* A summary that failed is paid for too. */
static void note_cost(struct compaction *compaction, const json_t *reply)
{
	json_t *usage = json_object_get(json_object_get(reply, "error"), "usage");
	struct buf error = { 0 };

	if (json_number_value(json_object_get(json_object_get(usage, "cost"), "total")) <= 0)
		return;
	session_annotate_new(compaction->session, "usage", json_incref(usage));
	if (!session_add_note_new(compaction->session, "failed-summary", json_object(), &error))
		halt_fail(compaction->halt, &error);
}

/* Returns the stage's reply, which has a summary, or NULL after appending the reason to *error. */
static json_t *summarise(struct compaction *compaction, struct span request, struct buf *error)
{
	for (int attempt = 1;; attempt++) {
		json_t *reply = stage_ask(&compaction->stage, request, error);

		if (!reply || (span_trim(json_span(json_object_get(reply, "summary"))).len &&
			       !json_member_is(reply, "type", "error")))
			return reply;
		note_cost(compaction, reply);
		const char *why = json_get_string(json_object_get(reply, "error"), "errorMessage",
						  "it gave no \"summary\"");
		int64_t delay_ms = retry_delay_ms(compaction->retry, llm_error_of(reply), attempt);

		if (delay_ms < 0)
			buf_printf(error, "the compact stage (%s) failed: %s",
				   compaction->stage.command, why);
		else
			retry_back_off(compaction->retry, "summarization_retry_scheduled", attempt,
				       delay_ms, why);
		json_decref(reply);
		if (delay_ms < 0)
			return NULL;
	}
}

/* Returns the result for compaction_end, or NULL after appending the reason to *error. */
static json_t *compact(struct compaction *compaction, const char *instructions, struct buf *error)
{
	struct session *session = compaction->session;
	size_t cut = choose_cut(compaction, session->length);
	struct buf request = { 0 };
	json_t *reply = NULL;

	if (cut <= first_unsummarised(session))
		buf_add_text(error, "there is nothing to compact yet");
	else if (build_request(compaction, cut, instructions, &request, error))
		reply = summarise(compaction, buf_span(&request), error);
	buf_release(&request);
	if (!reply)
		return NULL;

	json_t *result = json_pack(
		"{s:O, s:I, s:O*, s:O*}", "summary", json_object_get(reply, "summary"),
		"tokensBefore", (json_int_t)context_tokens(compaction), "usage",
		json_object_get(reply, "usage"), "details", json_object_get(reply, "details"));
	json_decref(reply);
	if (!session_add_compaction_new(session, json_incref(result), cut, error)) {
		json_decref(result);
		return NULL;
	}
	json_object_set_new(result, "estimatedTokensAfter",
			    json_integer(context_tokens(compaction)));
	return result;
}

void compaction_run(struct compaction *compaction, enum compaction_reason reason,
		    const char *instructions)
{
	struct buf error = { 0 };

	compaction->running = true;
	compaction->overflowed |= reason == COMPACTION_OVERFLOW;
	events_emit_new(compaction->events, json_pack("{s:s, s:s}", "type", "compaction_start",
						      "reason", reason_names[reason]));
	json_t *result = compact(compaction, instructions, &error);
	bool aborted = !result && halt_is_abort(compaction->halt);
	json_t *end =
		json_pack("{s:s, s:s, s:O*, s:b, s:b, s:o*}", "type", "compaction_end", "reason",
			  reason_names[reason], "result", result, "aborted", aborted, "willRetry",
			  result && reason == COMPACTION_OVERFLOW, "errorMessage",
			  result || aborted ? NULL : json_text(buf_span(&error)));

	compaction->running = false;
	events_emit_new(compaction->events, end);
	if (result) {
		compaction->failures = 0;
	} else if (!aborted && reason == COMPACTION_THRESHOLD &&
		   context_tokens(compaction) <= compaction->model->window) {
		complain("going on without a summary for now, as the context still fits: %s",
			 error.data);
		compaction->turns_to_skip = compaction->failures++;
		buf_release(&error);
	} else {
		halt_fail(compaction->halt, &error);
	}
	json_decref(result);
}
