/* What a session should do next. This file only decides: task.c gathers the facts, carries the step
 * out, and asks again until a step ends the planning. */
#ifndef PI_LOOP_PLAN_H
#define PI_LOOP_PLAN_H

#include <stdbool.h>

enum goal {
	GOAL_ANSWER,  /* answer the prompt or, without one, what the session ends with */
	GOAL_FINISH,  /* --finish, on a session that has had its prompt */
	GOAL_COMPACT, /* --compact */
	GOAL_QUEUED,  /* run only if a message is queued, or the calls that wait are decided */
	GOAL_RECOVER, /* the same, but also finish the task of a run that was killed */
};

/* The transcript's last message. */
enum ending {
	ENDING_NONE,
	ENDING_QUESTION, /* any message that is neither a reply nor a tool's result */
	ENDING_RESULT,
	ENDING_REPLY,
	ENDING_CUT_OFF,     /* a reply that hit the output limit */
	ENDING_FAILURE,     /* a reply that ended in an error or an abort */
	ENDING_INTERRUPTED, /* a reply that no model gave, which marks where a run was stopped */
};

/* For --finish: how the command's input compares with what the session began with. */
enum input { INPUT_SAME, INPUT_OTHER_FILES, INPUT_OTHER };

struct facts {
	enum goal goal;
	bool retry;          /* --retry */
	bool results_first;  /* unanswered tool results go before a queued message */
	bool has_prompt;     /* given for this run, not queued */
	bool has_context;    /* --context gave messages that are not stored yet */
	bool context_closes; /* the last of those is a reply */
	enum input input;
	enum ending ending;
	enum { CALLS_NONE, CALLS_UNDECIDED, CALLS_DECIDED } calls; /* deferred for approval */
	enum { QUEUES_UNASKED, QUEUES_EMPTY, QUEUES_GAVE } queues;
	bool has_moved;    /* the last run was in another directory, and -C was not given */
	bool is_finished;  /* the transcript ends with the task's answer */
	bool has_misfit;   /* it ends with an answer that does not fit the schema */
	bool has_check;    /* --until, which must pass before the task counts as finished */
	bool has_job_news; /* a job has ended, and the model has not been told */
	bool over_budget;
	bool is_stopping; /* the run was aborted, or a stage has failed */
};

enum step {
	/* These change the facts. */
	STEP_DENY_CALLS,
	STEP_STORE_CONTEXT,
	STEP_DROP_REPLY,
	STEP_ASK_QUEUES,
	/* These make requests. */
	STEP_CONVERSE,
	STEP_ANSWER_RESULTS, /* converse, and leave the queued message for later */
	STEP_CHECK,          /* run the check of --until, and converse if it fails */
	STEP_CORRECT_ANSWER, /* converse, starting with why the answer does not fit */
	STEP_COMPACT,
	/* These print a run's first and last event, and make no request. */
	STEP_REPORT_FINISHED,
	STEP_REPORT_WAITING,
	STEP_REPORT_BUDGET,
	/* These print no event. */
	STEP_IDLE,
	STEP_REFUSE_EMPTY,
	STEP_REFUSE_ANSWERED,
	STEP_REFUSE_MOVED,
	STEP_REFUSE_OTHER_INPUT,
};

enum step plan_next(const struct facts *facts);

#endif
