#include "run/conversation.h"

#include "base/path.h"
#include "loop.h"
#include "message/message.h"
#include "session/path.h"
#include "tools/batch.h"

static bool can_compact(const struct agent *agent)
{
	return agent->request.llm_error.kind == ERROR_OVERFLOW &&
	       transcript_last(&agent->transcript)->role == ROLE_ASSISTANT &&
	       compaction_may_help(&agent->compaction, agent->transcript.session.length - 1);
}

/* The one retry layer: runs the loop again after a transient error or an overflow. Returns the last
 * reply, a new reference. */
static json_t *run_with_retries(struct agent *agent, struct delivery *prompt)
{
	struct retry *retry = &agent->retry;

	for (;;) {
		json_t *reply = loop_run(&agent->loop, prompt);
		const char *why = json_get_string(reply, "errorMessage", ABORTED_REPLY);
		struct llm_error llm_error = agent->request.llm_error;
		enum remedy remedy = retry_choose_remedy(retry, llm_error);
		bool again = (remedy || can_compact(agent)) && !budget_is_spent(&agent->budget);

		transcript_emit_end(&agent->transcript, again);
		if (again && remedy == REMEDY_FALL_BACK) {
			retry_end(retry, why);
			again = retry_fall_back(retry, why);
		}
		if (again)
			transcript_drop_last(&agent->transcript);
		if (again && remedy == REMEDY_WAIT)
			retry_back_off(retry, llm_error, why);
		else if (again && !remedy && !halt_is_stopping(&agent->halt))
			compaction_run(&agent->compaction, COMPACTION_OVERFLOW, NULL);
		if (!again || halt_is_abort(&agent->halt)) {
			retry_end(retry, halt_is_abort(&agent->halt) ? ABORTED_REPLY : why);
			return reply;
		}
		json_decref(reply);
	}
}

/* Runs the rest of the turn whose calls were deferred. Returns whether the loop goes on from it. */
static bool take_up_calls(struct agent *agent, json_t *reply)
{
	json_t *results = json_array();

	/* A sequential batch may have given its answer before the call that was deferred. */
	agent->answer.value = answer_recall(&agent->answer, &agent->transcript.session);
	transcript_emit_start(&agent->transcript);
	loop_start_turn(&agent->loop);
	bool goes_on = batch_run(&agent->caller, reply, agent->open_calls.calls, results);
	open_calls_release(&agent->open_calls);
	loop_end_turn(&agent->loop, reply, results);
	goes_on = !turn_end_says_stop(&agent->turn_end, reply, results, agent->loop.turn) &&
		  (goes_on || agent->turn_end.continues);
	if (!goes_on)
		transcript_emit_end(&agent->transcript, false);
	json_decref(results);
	return goes_on;
}

static bool is_unanswered(const struct agent *agent)
{
	return agent->answer.parameters && !agent->answer.value;
}

/* Whether no further turn may follow the one that has ended. */
static bool must_stop(const struct agent *agent)
{
	return budget_is_spent(&agent->budget) || agent->hooks.deferred ||
	       agent->turn_end.stopped || agent->turn_end.failure.len ||
	       halt_is_stopping(&agent->halt);
}

static bool may_ask_again(const struct agent *agent, const json_t *reply)
{
	return is_unanswered(agent) && agent->answer.why.len &&
	       agent->answer.misfits < ANSWER_TRIES && !message_failed(reply) && !must_stop(agent);
}

/* The check is left out while a message waits, and that message may have been cleared since. */
static bool fails_late_check(struct agent *agent, const json_t *reply)
{
	return turn_end_owes_check(&agent->turn_end) && !message_failed(reply) &&
	       !is_unanswered(agent) && !must_stop(agent) && turn_end_check_now(&agent->turn_end);
}

/* Like any final answer, a value gives way to what was queued meanwhile. */
static bool takes_queued(struct agent *agent, struct delivery *prompt)
{
	struct queues *queues = &agent->queues;

	if (!agent->answer.value || must_stop(agent) ||
	    !(queues_take_next(queues, prompt) || queues_take_last(queues, prompt)))
		return false;
	struct buf value = { 0 };
	json_add(&value, agent->answer.value);
	/* For a sender who waits for this value, if it is final. */
	if (!turn_end_owes_check(&agent->turn_end) && !background_is_due(&agent->background))
		transcript_settle_new(&agent->transcript,
				      json_pack("{s:i, s:o}", "status", EXIT_OK, "answer",
						json_text(buf_span(&value))));
	buf_release(&value);
	answer_forget(&agent->answer);
	return true;
}

static void explain_failure(const struct agent *agent, const json_t *reply, struct buf *out)
{
	const struct llm_error *llm_error = &agent->request.llm_error;

	buf_add_text(out, message_failed(reply) ? json_get_string(reply, "errorMessage", "")
						: "the answer was cut off at the output limit; "
						  "raise --max-tokens, or ask for the rest");
	if (llm_error->retry_after_ms > 0)
		buf_printf(out, " (the provider asks for a wait of %.0f s; then use --retry)",
			   (double)llm_error->retry_after_ms / 1000);
	if (llm_error->kind == ERROR_OVERFLOW && agent->compaction.overflowed)
		buf_add_text(out, " (even after a compaction; go on with --retry, and give the "
				  "model's size with --context-window)");
}

static bool is_answer_rejected(const struct turn_end *end)
{
	return turn_end_owes_check(end) || end->continues || end->failure.len;
}

/* A final answer on the last turn that the budget allows is not held against it. */
static bool has_work_left(struct agent *agent)
{
	if (agent->turn_end.stopped)
		return false;
	if (is_answer_rejected(&agent->turn_end))
		return true;
	return !agent->answer.value && (agent->hooks.has_results || is_unanswered(agent) ||
					queues_need_this_budget(&agent->queues));
}

static int judge(struct agent *agent, const json_t *reply, struct outcome *outcome)
{
	const struct hooks *hooks = &agent->hooks;
	const struct turn_end *end = &agent->turn_end;
	bool is_spent = budget_is_spent(&agent->budget);
	bool cut_off = json_member_is(reply, "stopReason", "length") && !hooks->has_results;

	if (agent->transcript.unstored) /* reported when the write failed */
		return EXIT_ERROR;
	if (end->failure.len) {
		buf_add(&outcome->message, buf_span(&end->failure));
		return EXIT_ERROR;
	}
	if (message_failed(reply) && is_spent &&
	    (retry_choose_remedy(&agent->retry, agent->request.llm_error) || can_compact(agent)))
		return EXIT_BUDGET;
	if (message_failed(reply) || (cut_off && !end->continues)) {
		explain_failure(agent, reply, &outcome->message);
		outcome->was_rendered = true;
		return EXIT_ERROR;
	}
	if (hooks->deferred)
		return EXIT_DEFERRED;
	if (is_spent && has_work_left(agent) && agent->answer.misfits < ANSWER_TRIES)
		return EXIT_BUDGET;
	if (is_unanswered(agent) && !end->stopped) {
		buf_printf(&outcome->message, "no answer fits the schema%s%s",
			   agent->answer.why.len ? ": " : "", buf_text(&agent->answer.why));
		return EXIT_ERROR;
	}
	if (turn_end_owes_check(end)) {
		buf_add_text(&outcome->message,
			     "the run was stopped before the check of --until passed");
		return EXIT_ERROR;
	}
	if (end->stopped && background_is_due(&agent->background)) {
		buf_add_text(&outcome->message, "a --stop-after-turn hook ended the run before the "
						"model had heard how its jobs ended");
		return EXIT_ERROR;
	}
	outcome->was_stopped = end->stopped && !agent->answer.value;
	if (outcome->was_stopped && (hooks->has_results || is_unanswered(agent)))
		buf_add_text(&outcome->message,
			     "a --stop-after-turn hook ended the run before the model's answer");
	outcome->is_finished = true;
	return EXIT_OK;
}

int conversation_run(struct agent *agent, struct delivery *prompt, bool ends_at_answer,
		     struct outcome *outcome)
{
	json_t *reply = agent->open_calls.wait ? json_incref(agent->open_calls.reply) : NULL;
	struct buf value = { 0 };

	agent->hooks.deferred = agent->hooks.has_results = false;
	buf_clear(&agent->answer.why);
	for (bool asks = !reply || take_up_calls(agent, reply); asks;) {
		json_decref(reply);
		reply = run_with_retries(agent, prompt);
		asks = may_ask_again(agent, reply);
		if (asks)
			prompt->messages = json_pack("[o]", answer_correction(&agent->answer));
		else
			asks = ((!ends_at_answer || background_is_due(&agent->background)) &&
				takes_queued(agent, prompt)) ||
			       fails_late_check(agent, reply);
	}
	int status = judge(agent, reply, outcome);
	bool is_rejected = !message_failed(reply) && is_answer_rejected(&agent->turn_end);

	if (agent->answer.value && !is_rejected)
		json_add(&value, agent->answer.value);
	/* An empty answer keeps -p from printing a misfit, or an answer that a hook rejected. */
	if (agent->answer.parameters || is_rejected)
		outcome->answer = json_text(buf_span(&value));
	buf_release(&value);
	json_decref(reply);
	return status;
}

void conversation_report_waiting(const struct agent *agent, struct outcome *outcome)
{
	struct open_calls open;

	open_calls_read(&open, &agent->transcript.session, &agent->dir);
	outcome->pending = json_incref(open.pending);
	if (json_array_size(open.pending))
		buf_printf(&outcome->message,
			   "%zu %s for approval; see 'pi-ctl -s %s pending', then approve or deny",
			   json_array_size(open.pending),
			   json_array_size(open.pending) == 1 ? "call waits" : "calls wait",
			   session_path_as_typed(agent->path));
	else
		buf_printf(&outcome->message,
			   "calls that were decided wait for a run: pi-loop -s %s",
			   session_path_as_typed(agent->path));
	open_calls_release(&open);
}
