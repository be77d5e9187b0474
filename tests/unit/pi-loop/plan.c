/* plan_next(), as a table; then rules that must hold for every combination of facts. */
#include "run/plan.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/buf.h"

#define ROW(expected, ...)                                                                         \
	{                                                                                          \
		__LINE__, STEP_##expected,                                                         \
		{                                                                                  \
			__VA_ARGS__                                                                \
		}                                                                                  \
	}
#define ASKED_IN_VAIN .queues = QUEUES_EMPTY

static const struct {
	int line;
	enum step step;
	struct facts facts;
} table[] = {
	ROW(CONVERSE, GOAL_ANSWER, .has_prompt = true),
	ROW(CONVERSE, GOAL_ANSWER, .has_prompt = true, .ending = ENDING_FAILURE),
	ROW(DROP_REPLY, GOAL_ANSWER, .has_prompt = true, .ending = ENDING_FAILURE, .retry = true),
	ROW(REPORT_BUDGET, GOAL_ANSWER, .has_prompt = true, .over_budget = true),
	ROW(DENY_CALLS, GOAL_ANSWER, .has_prompt = true, .calls = CALLS_UNDECIDED),
	ROW(STORE_CONTEXT, GOAL_ANSWER, .has_prompt = true, .has_context = true),
	ROW(DENY_CALLS, GOAL_ANSWER, .has_context = true, .calls = CALLS_DECIDED),
	ROW(REFUSE_ANSWERED, GOAL_ANSWER, .has_context = true, .context_closes = true,
	    .calls = CALLS_DECIDED),

	ROW(ASK_QUEUES, GOAL_ANSWER, .ending = ENDING_NONE),
	ROW(REFUSE_EMPTY, GOAL_ANSWER, ASKED_IN_VAIN),
	ROW(CONVERSE, GOAL_ANSWER, .ending = ENDING_QUESTION),
	ROW(CONVERSE, GOAL_ANSWER, .ending = ENDING_RESULT),
	ROW(DROP_REPLY, GOAL_ANSWER, .ending = ENDING_INTERRUPTED),
	ROW(REFUSE_ANSWERED, GOAL_ANSWER, .ending = ENDING_FAILURE, ASKED_IN_VAIN),
	ROW(REFUSE_ANSWERED, GOAL_ANSWER, .ending = ENDING_CUT_OFF, .retry = true, ASKED_IN_VAIN),
	ROW(CONVERSE, GOAL_ANSWER, .ending = ENDING_REPLY, .queues = QUEUES_GAVE),
	ROW(CONVERSE, GOAL_ANSWER, .ending = ENDING_REPLY, .is_stopping = true, ASKED_IN_VAIN),
	ROW(CORRECT_ANSWER, GOAL_ANSWER, .ending = ENDING_REPLY, .has_misfit = true, ASKED_IN_VAIN),
	ROW(REPORT_WAITING, GOAL_ANSWER, .calls = CALLS_UNDECIDED, .over_budget = true),
	ROW(CONVERSE, GOAL_ANSWER, .calls = CALLS_DECIDED),
	ROW(REFUSE_MOVED, GOAL_ANSWER, .calls = CALLS_DECIDED, .has_moved = true),

	ROW(DROP_REPLY, GOAL_FINISH, .ending = ENDING_FAILURE),
	ROW(DROP_REPLY, GOAL_FINISH, .ending = ENDING_CUT_OFF),
	ROW(CONVERSE, GOAL_FINISH, .ending = ENDING_RESULT),
	ROW(REPORT_BUDGET, GOAL_FINISH, .ending = ENDING_RESULT, .over_budget = true),
	ROW(REPORT_FINISHED, GOAL_FINISH, .ending = ENDING_REPLY, .is_finished = true,
	    .over_budget = true, ASKED_IN_VAIN),
	ROW(CONVERSE, GOAL_FINISH, .ending = ENDING_REPLY, .is_finished = true,
	    .queues = QUEUES_GAVE),

	ROW(REFUSE_OTHER_INPUT, GOAL_FINISH, .ending = ENDING_FAILURE, .input = INPUT_OTHER),
	ROW(CONVERSE, GOAL_FINISH, .ending = ENDING_RESULT, .input = INPUT_OTHER_FILES),
	ROW(REFUSE_OTHER_INPUT, GOAL_FINISH, .is_finished = true, .input = INPUT_OTHER_FILES),

	ROW(CONVERSE, GOAL_FINISH, .ending = ENDING_REPLY, .has_job_news = true),
	ROW(CONVERSE, GOAL_ANSWER, .ending = ENDING_REPLY, .has_job_news = true),
	ROW(IDLE, GOAL_QUEUED, .ending = ENDING_REPLY, .has_job_news = true, ASKED_IN_VAIN),

	ROW(COMPACT, GOAL_COMPACT, .ending = ENDING_REPLY),
	ROW(REPORT_WAITING, GOAL_COMPACT, .calls = CALLS_DECIDED),
	ROW(REPORT_BUDGET, GOAL_COMPACT, .over_budget = true),

	ROW(IDLE, GOAL_QUEUED, .ending = ENDING_QUESTION, ASKED_IN_VAIN),
	ROW(IDLE, GOAL_QUEUED, .calls = CALLS_UNDECIDED),
	ROW(CONVERSE, GOAL_QUEUED, .calls = CALLS_DECIDED),
	ROW(CONVERSE, GOAL_QUEUED, .ending = ENDING_RESULT, .queues = QUEUES_GAVE),
	ROW(ANSWER_RESULTS, GOAL_QUEUED, .ending = ENDING_RESULT, .queues = QUEUES_GAVE,
	    .results_first = true),
	ROW(REPORT_BUDGET, GOAL_QUEUED, .queues = QUEUES_GAVE, .over_budget = true),
	ROW(IDLE, GOAL_RECOVER, ASKED_IN_VAIN),
	ROW(IDLE, GOAL_RECOVER, .ending = ENDING_REPLY, .is_finished = true, ASKED_IN_VAIN),
	ROW(DROP_REPLY, GOAL_RECOVER, .ending = ENDING_FAILURE),
	ROW(CONVERSE, GOAL_RECOVER, .ending = ENDING_QUESTION),
};

/* Takes the next digit of `number`, in a base of `count`. */
static unsigned pick(unsigned *number, unsigned count)
{
	unsigned digit = *number % count;

	*number /= count;
	return digit;
}

/* Each number gives other facts. False once all have been given. */
static bool make_facts(unsigned number, struct facts *facts)
{
	bool *flags[] = { &facts->retry,       &facts->results_first,  &facts->has_prompt,
			  &facts->has_context, &facts->context_closes, &facts->has_moved,
			  &facts->is_finished, &facts->has_misfit,     &facts->over_budget,
			  &facts->is_stopping };

	facts->goal = pick(&number, GOAL_RECOVER + 1);
	facts->ending = pick(&number, ENDING_INTERRUPTED + 1);
	facts->calls = pick(&number, CALLS_DECIDED + 1);
	facts->queues = pick(&number, QUEUES_GAVE + 1);
	for (size_t i = 0; i < COUNT_OF(flags); i++)
		*flags[i] = pick(&number, 2);
	return !number;
}

static const char *broken_rule(const struct facts *facts, enum step step)
{
	bool requests = step >= STEP_CONVERSE && step <= STEP_COMPACT;

	if (requests && facts->over_budget)
		return "a request is made over budget";
	if (requests && facts->calls == CALLS_UNDECIDED)
		return "a request is made while calls wait";
	if (step == STEP_REPORT_FINISHED && (!facts->is_finished || facts->queues != QUEUES_EMPTY))
		return "unfinished work is called finished";
	if (step == STEP_ASK_QUEUES && facts->queues != QUEUES_UNASKED)
		return "the queues are asked for ever";
	if (step == STEP_DROP_REPLY && (facts->ending <= ENDING_REPLY || facts->is_stopping))
		return "a good message is dropped";
	return NULL;
}

int main(void)
{
	struct facts facts = { 0 };
	int status = 0;

	for (size_t i = 0; i < COUNT_OF(table); i++) {
		if (plan_next(&table[i].facts) == table[i].step)
			continue;
		printf("line %d: got step %u\n", table[i].line, plan_next(&table[i].facts));
		status = 1;
	}
	for (unsigned number = 0; !status && make_facts(number, &facts); number++) {
		const char *rule = broken_rule(&facts, plan_next(&facts));

		if (rule)
			printf("facts number %u: %s\n", number, rule);
		status = rule != NULL;
	}
	return status;
}
