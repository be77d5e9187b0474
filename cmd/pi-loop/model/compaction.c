#include "model/compaction.h"

#include "message/message.h"
#include "message/usage.h"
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

void compaction_recall(struct compaction *compaction, const struct remembered *remembered)
{
	json_decref(compaction->unfinished);
	compaction->unfinished = json_incref(remembered_get(remembered, "unfinishedSummary"));
}

/* Steals unfinished, which may be NULL. */
static void note_unfinished_new(struct compaction *compaction, json_t *unfinished)
{
	struct buf error = { 0 };

	if ((unfinished || compaction->unfinished) &&
	    !remember_new(compaction->spending->dir, "unfinishedSummary", json_incref(unfinished),
			  &error))
		halt_fail(compaction->halt, &error);
	json_decref(compaction->unfinished);
	compaction->unfinished = unfinished;
}

static int64_t at_most(int64_t value, int64_t limit)
{
	return value < limit ? value : limit;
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
	return window > 0 && model_context_tokens(compaction->model) > window - reserve;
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

/* *hash becomes a new string that stands for the messages and the instructions. */
static bool build_request(struct compaction *compaction, size_t cut, const char *instructions,
			  struct buf *request, json_t **hash, struct buf *error)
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
	size_t start = request->len;
	bool is_built = context_add_messages(compaction->context, first, cut, request, error);

	*hash = json_textf(
		"%llx", (unsigned long long)(span_hash(span_from(buf_span(request), start)) ^
					     span_hash(span_of(instructions ? instructions : ""))));
	return is_built;
}

/* A stage that reports no usage at all is taken to have asked no model. */
static void charge(const struct compaction *compaction, json_t *usage, size_t request_size,
		   size_t summary_size)
{
	if (json_is_object(usage) && !usage_is_priced(usage)) {
		json_t *estimate =
			usage_estimate((int64_t)request_size / BYTES_PER_TOKEN, summary_size);

		spending_price(compaction->spending, usage, compaction->model->rates, estimate);
		json_decref(estimate);
	}
	spending_charge(compaction->spending, usage, NULL);
}

/* A summary that failed is paid for too. */
static void note_failed_try(struct compaction *compaction, json_t *usage)
{
	struct buf error = { 0 };

	if (!(usage_cost(usage) > 0))
		return;
	usage_add(compaction->failed_usage, usage);
	session_annotate_new(compaction->session, "usage", json_incref(usage));
	if (!session_add_note_new(compaction->session, "failed-summary", json_object(), &error))
		halt_fail(compaction->halt, &error);
}

static bool has_summary(const json_t *reply)
{
	return span_trim(json_span(json_object_get(reply, "summary"))).len &&
	       !json_member_is(reply, "type", "error");
}

/* Asks once, and adds what that cost to `total`. `request` lacks its closing brace. */
static json_t *ask_once(struct compaction *compaction, struct buf *request, const json_t *progress,
			json_t *total, struct buf *error)
{
	size_t size = request->len;

	buf_add_text(request, ",\"progress\":");
	json_add(request, progress);
	buf_add_char(request, '}');
	json_t *reply = stage_ask(&compaction->stage, buf_span(request), error);
	const json_t *next = json_object_get(reply, "progress");
	json_t *usage =
		has_summary(reply) || next ? json_object_get(reply, "usage") : usage_on_line(reply);
	int64_t sent = json_get_integer(next, "done", (int64_t)size) -
		       json_get_integer(progress, "done", 0);

	buf_set_len(request, size);
	charge(compaction, usage, sent > 0 ? (size_t)sent : 0,
	       json_span(json_object_get(next ? next : reply, "summary")).len);
	if (usage)
		usage_add(total, usage);
	return reply;
}

/* Returns the stage's last reply, or NULL after appending the reason to *error. The stage may pause
 * after each piece, so that the piece is charged and stored before the next one is asked for. */
static json_t *ask_stage(struct compaction *compaction, size_t cut, const char *instructions,
			 struct buf *error)
{
	json_t *total = message_empty_usage(), *none = json_object(), *reply = NULL, *hash;
	struct buf request = { 0 };
	bool is_in_pieces = false;

	retry_await_turn(compaction->retry);
	for (bool asks = build_request(compaction, cut, instructions, &request, &hash, error);
	     asks;) {
		bool resumes = json_equal(hash, json_object_get(compaction->unfinished, "hash"));

		reply = ask_once(compaction, &request,
				 resumes ? json_object_get(compaction->unfinished, "progress")
					 : none,
				 total, error);
		json_t *progress = json_object_get(reply, "progress");
		if (!json_is_object(progress))
			break;
		note_unfinished_new(compaction, json_pack("{s:I, s:O, s:O}", "cut", (json_int_t)cut,
							  "hash", hash, "progress", progress));
		json_decref(reply);
		reply = NULL;
		retry_await_turn(compaction->retry);
		asks = !halt_is_stopping(compaction->halt);
		is_in_pieces = true;
	}
	if (is_in_pieces)
		json_object_set(reply, "usage", total);
	if (!has_summary(reply))
		note_failed_try(compaction, total);
	json_decref(total);
	json_decref(none);
	json_decref(hash);
	buf_release(&request);
	return reply;
}

/* The same with retries, for a reply that has a summary. */
static json_t *summarise(struct compaction *compaction, size_t cut, const char *instructions,
			 struct buf *error)
{
	struct retry retry = *compaction->retry;

	retry.count = 0;
	retry.start_event = "summarization_retry_scheduled";
	for (bool again = true; again;) {
		json_t *reply = ask_stage(compaction, cut, instructions, error);

		if (!reply || has_summary(reply))
			return reply;
		const char *why = json_get_string(json_object_get(reply, "error"), "errorMessage",
						  "it gave no \"summary\"");
		enum remedy remedy = retry_choose_remedy(&retry, llm_error_of(reply));

		if (remedy == REMEDY_WAIT)
			retry_back_off(&retry, llm_error_of(reply), why);
		else if (remedy == REMEDY_NONE || !retry_fall_back(&retry, why))
			again = false;
		if (!again)
			buf_printf(error, "the compact stage (%s) failed: %s",
				   compaction->stage.command, why);
		json_decref(reply);
	}
	return NULL;
}

/* Returns the result for compaction_end, or NULL after appending the reason to *error. */
static json_t *compact(struct compaction *compaction, const char *instructions, struct buf *error)
{
	struct session *session = compaction->session;
	size_t cut = choose_cut(compaction, session->length);
	size_t earlier_cut = (size_t)json_get_integer(compaction->unfinished, "cut", 0);
	json_t *reply = NULL;

	/* The pieces that were paid for fit only the messages that they were cut from. */
	if (earlier_cut > first_unsummarised(session) && earlier_cut < cut &&
	    session_at(session, earlier_cut)->role != ROLE_TOOL_RESULT)
		cut = earlier_cut;
	if (cut <= first_unsummarised(session))
		buf_add_text(error, "there is nothing to compact yet");
	else
		reply = summarise(compaction, cut, instructions, error);
	if (!reply)
		return NULL;

	json_t *result = json_pack(
		"{s:O, s:I, s:O*, s:O*}", "summary", json_object_get(reply, "summary"),
		"tokensBefore", (json_int_t)model_context_tokens(compaction->model), "usage",
		json_object_get(reply, "usage"), "details", json_object_get(reply, "details"));
	json_decref(reply);
	if (!session_add_compaction_new(session, json_incref(result), cut, error)) {
		json_decref(result);
		return NULL;
	}
	note_unfinished_new(compaction, NULL);
	json_object_set_new(result, "estimatedTokensAfter",
			    json_integer(model_context_tokens(compaction->model)));
	return result;
}

void compaction_run(struct compaction *compaction, enum compaction_reason reason,
		    const char *instructions)
{
	struct buf error = { 0 };

	compaction->running = true;
	compaction->failed_usage = message_empty_usage();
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

	if (usage_cost(compaction->failed_usage) > 0)
		json_object_set(end, "usage", compaction->failed_usage);
	json_decref(compaction->failed_usage);
	compaction->running = false;
	events_emit_new(compaction->events, end);
	if (result) {
		compaction->failures = 0;
	} else if (!aborted && reason == COMPACTION_THRESHOLD &&
		   model_context_tokens(compaction->model) <= compaction->model->window) {
		complain("going on without a summary for now, as the context still fits: %s",
			 error.data);
		compaction->turns_to_skip = compaction->failures++;
		buf_release(&error);
	} else {
		halt_fail(compaction->halt, &error);
	}
	json_decref(result);
}
