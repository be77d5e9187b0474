/* What one run is to do, as opposed to how the agent is set up. */
#ifndef PI_LOOP_TASK_H
#define PI_LOOP_TASK_H

#include "run/lifecycle.h"

enum occasion {
	TASK_ASKED,
	TASK_IF_DUE,     /* only if a message is queued or the waiting calls are decided */
	TASK_ON_STARTUP, /* the same, but a run that was killed is taken up too */
};

struct task {
	enum occasion occasion;
	const char *context;
	bool no_stdin, prompt_json, retry, compact, finish;
	struct list operands;
	json_t *messages; /* optional: the prompt, in place of standard input and the operands */
};

/* One whole run, from taking the session to giving it back. Fills an empty outcome. */
void task_run(struct agent *agent, const struct task *task, struct outcome *outcome);

#endif
