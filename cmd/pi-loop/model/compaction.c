#include "model/compaction.h"

#include "model/context.h"
#include "model/retry.h"

/* In tokens. A small window scales both down. */
enum { RESERVE_MAX = 16384, KEPT_MAX = 20000 };

static const char *const reason_names[] = { "threshold", "overflow", "manual" };

static int64_t at_most(int64_t value, int64_t limit)
{
	return value < limit ? value : limit;
}

static int64_t context_tokens(const struct agent *agent)
{
	return session_context_tokens(&agent->session, (int64_t)agent->model.opening.len / 4);
}

bool compaction_is_due(const struct agent *agent)
{
	int64_t window = agent->model.window;
	return window > 0 && context_tokens(agent) > window - at_most(window / 4, RESERVE_MAX);
}

/* An earlier summary, always first, is fed in apart from the messages. */
static size_t first_unsummarised(const struct session *session)
{
	return session->length && session->transcript[0] == session->compaction;
}

/* The first position to keep whole. It is never a tool result, which needs its call. */
static size_t choose_cut(const struct agent *agent, size_t length)
{
	const struct session *session = &agent->session;
	size_t first = first_unsummarised(session), cut = length;
	int64_t window = agent->model.window > 0 ? agent->model.window : INT32_MAX;
	int64_t total = 0, tail = 0;

	for (size_t at = first; at < length; at++)
		total += session_at(session, at)->weight;
	int64_t budget = at_most(at_most(window / 4, KEPT_MAX), total / 2);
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

bool compaction_is_possible(const struct agent *agent, size_t length)
{
	return choose_cut(agent, length) > first_unsummarised(&agent->session);
}

static int build_request(struct agent *agent, size_t cut, const char *instructions,
			 struct buf *request, struct buf *error)
{
	const struct session *session = &agent->session;
	const json_t *preamble = agent->model.preamble;
	size_t first = first_unsummarised(session);

	json_add_new(
		request,
		json_pack("{s:s, s:O?, s:O*, s:O*, s:o*, s:o*, s:O*}", "type", "compact", "model",
			  json_object_get(preamble, "model"), "thinkingLevel",
			  json_object_get(preamble, "thinkingLevel"), "sessionId",
			  json_object_get(session->header, "id"), "contextWindow",
			  agent->model.window > 0 ? json_integer(agent->model.window) : NULL,
			  "instructions",
			  instructions && *instructions ? json_text(span_of(instructions)) : NULL,
			  "previousSummary",
			  first ? json_object_get(session_at(session, 0)->data, "summary") : NULL));
	buf_set_len(request, request->len - 1);
	buf_add_text(request, ",\"messages\":");
	long count = context_add_messages(agent, first, cut, request, error);
	buf_add_char(request, '}');
	return count < 0 ? -1 : 0;
}

/* Returns the stage's reply, which has a summary, or NULL after appending the reason to *error. */
static json_t *summarise(struct agent *agent, struct span request, struct buf *error)
{
	for (int attempt = 1;; attempt++) {
		json_t *reply = stage_ask(&agent->hooks.compact, request, error);

		if (!reply || (span_trim(json_span(json_object_get(reply, "summary"))).len &&
			       !json_member_is(reply, "type", "error")))
			return reply;
		const char *why = json_get_string(json_object_get(reply, "error"), "errorMessage",
						  "it gave no \"summary\"");
		int64_t delay_ms = recovery_delay_ms(agent, llm_error_of(reply), attempt);

		if (delay_ms < 0)
			buf_printf(error, "the compact stage (%s) failed: %s",
				   agent->hooks.compact.command, why);
		else
			recovery_back_off(agent, "summarization_retry_scheduled", attempt, delay_ms,
					  why);
		json_decref(reply);
		if (delay_ms < 0)
			return NULL;
	}
}

/* Returns the result for compaction_end, or NULL after appending the reason to *error. */
static json_t *compact(struct agent *agent, const char *instructions, struct buf *error)
{
	struct session *session = &agent->session;
	size_t cut = choose_cut(agent, session->length);
	struct buf request = { 0 };
	json_t *reply = NULL;

	if (cut <= first_unsummarised(session))
		buf_add_text(error, "there is nothing to compact yet");
	else if (build_request(agent, cut, instructions, &request, error) == 0)
		reply = summarise(agent, buf_span(&request), error);
	buf_release(&request);
	if (!reply)
		return NULL;

	json_t *result = json_pack(
		"{s:O, s:I, s:O*, s:O*}", "summary", json_object_get(reply, "summary"),
		"tokensBefore", (json_int_t)context_tokens(agent), "usage",
		json_object_get(reply, "usage"), "details", json_object_get(reply, "details"));
	json_decref(reply);
	if (session_add_compaction_new(session, json_incref(result), cut, error) < 0) {
		json_decref(result);
		return NULL;
	}
	json_object_set_new(result, "estimatedTokensAfter", json_integer(context_tokens(agent)));
	return result;
}

void compaction_run(struct agent *agent, enum compaction_reason reason, const char *instructions)
{
	struct buf error = { 0 };

	agent->compacting = true;
	events_emit_new(&agent->events, json_pack("{s:s, s:s}", "type", "compaction_start",
						  "reason", reason_names[reason]));
	json_t *result = compact(agent, instructions, &error);
	bool aborted = !result && agent_aborted(agent);
	json_t *end =
		json_pack("{s:s, s:s, s:O*, s:b, s:b, s:o*}", "type", "compaction_end", "reason",
			  reason_names[reason], "result", result, "aborted", aborted, "willRetry",
			  result && reason == COMPACTION_OVERFLOW, "errorMessage",
			  result || aborted ? NULL : json_text(buf_span(&error)));

	agent->compacting = false;
	events_emit_new(&agent->events, end);
	if (!result)
		agent_fail(agent, &error);
	json_decref(result);
}
