#include "run/plan.h"

static bool should_drop_reply(const struct facts *facts, bool is_finishing)
{
	if (facts->is_stopping)
		return false;
	if (facts->ending == ENDING_CUT_OFF)
		return is_finishing;
	if (facts->ending == ENDING_FAILURE)
		return is_finishing || facts->retry;
	return facts->ending == ENDING_INTERRUPTED;
}

/* A new prompt or new context denies the calls that wait. */
static enum step plan_for_input(const struct facts *facts)
{
	if (facts->over_budget)
		return STEP_REPORT_BUDGET;
	if (facts->calls)
		return !facts->has_prompt && facts->context_closes ? STEP_REFUSE_ANSWERED
								   : STEP_DENY_CALLS;
	if (facts->has_context)
		return STEP_STORE_CONTEXT;
	return facts->retry && should_drop_reply(facts, false) ? STEP_DROP_REPLY : STEP_CONVERSE;
}

/* Answers a queued message if there is one. A run that is stopping converses too, as its next reply
 * is what says why it stopped. */
static enum step plan_for_queues(const struct facts *facts, enum step if_empty)
{
	if (facts->queues == QUEUES_UNASKED)
		return STEP_ASK_QUEUES;
	if (facts->queues == QUEUES_EMPTY && !facts->is_stopping)
		return if_empty;
	if (facts->over_budget)
		return STEP_REPORT_BUDGET;
	return facts->results_first && facts->ending == ENDING_RESULT ? STEP_ANSWER_RESULTS
								      : STEP_CONVERSE;
}

static enum step plan_to_continue(const struct facts *facts)
{
	if (facts->over_budget)
		return STEP_REPORT_BUDGET;
	/* What was approved for one directory must not run in another by accident. */
	if (facts->calls)
		return facts->has_moved ? STEP_REFUSE_MOVED : STEP_CONVERSE;
	if (should_drop_reply(facts, false))
		return STEP_DROP_REPLY;
	if (facts->ending == ENDING_QUESTION || facts->ending == ENDING_RESULT ||
	    (facts->ending && facts->has_job_news))
		return STEP_CONVERSE;
	if (facts->has_misfit)
		return plan_for_queues(facts, STEP_CORRECT_ANSWER);
	return plan_for_queues(facts, facts->ending ? STEP_REFUSE_ANSWERED : STEP_REFUSE_EMPTY);
}

enum step plan_next(const struct facts *facts)
{
	bool is_unasked = facts->goal == GOAL_QUEUED || facts->goal == GOAL_RECOVER;
	bool is_finishing = facts->goal == GOAL_FINISH || facts->goal == GOAL_RECOVER;

	if (facts->goal == GOAL_COMPACT && facts->calls)
		return STEP_REPORT_WAITING;
	if (facts->goal == GOAL_COMPACT)
		return facts->over_budget ? STEP_REPORT_BUDGET : STEP_COMPACT;
	/* An unfinished task may have changed its own files. */
	if (facts->input == INPUT_OTHER ||
	    (facts->input == INPUT_OTHER_FILES && facts->is_finished))
		return STEP_REFUSE_OTHER_INPUT;
	if (facts->has_prompt || facts->has_context)
		return plan_for_input(facts);
	if (facts->calls == CALLS_UNDECIDED)
		return is_unasked ? STEP_IDLE : STEP_REPORT_WAITING;
	if (facts->has_check && facts->is_finished && !facts->calls && facts->goal != GOAL_QUEUED &&
	    !should_drop_reply(facts, true))
		return plan_for_queues(facts, STEP_CHECK);
	if (facts->calls == CALLS_DECIDED || facts->goal == GOAL_ANSWER)
		return plan_to_continue(facts);
	/* Dropped first, since a hook may have failed a run after its answer. */
	if (is_finishing && should_drop_reply(facts, true))
		return STEP_DROP_REPLY;
	if (is_finishing && !facts->is_finished && (facts->ending || !is_unasked))
		return plan_to_continue(facts);
	return plan_for_queues(facts, is_unasked ? STEP_IDLE : STEP_REPORT_FINISHED);
}
