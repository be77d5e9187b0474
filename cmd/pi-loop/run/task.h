/* What one run is to do, as opposed to how the agent is set up. */
#ifndef PI_LOOP_TASK_H
#define PI_LOOP_TASK_H

#include "run/lifecycle.h"
#include "run/plan.h"

struct task {
	enum goal goal;
	const char *context;
	bool no_stdin, prompt_json, retry;
	bool results_first;  /* see struct facts */
	bool ends_at_answer; /* after a typed answer, queued messages wait for another run */
	struct list operands;
	json_t *messages; /* optional: the prompt, in place of standard input and the operands */
};

/* Takes the session and does the task. Fills an empty outcome. The caller then ends the run, with
 * lifecycle_announce() and lifecycle_end(). */
void task_run(struct agent *agent, const struct task *task, struct outcome *outcome);

#endif
