/* Whether a run goes on after a turn. The check of --until is asked first, then the user's
 * --stop-after-turn hooks; the schema and the budget have their say too. */
#ifndef PI_LOOP_TURN_END_H
#define PI_LOOP_TURN_END_H

#include "guard/budget.h"
#include "guard/checkpoint.h"
#include "guard/sandbox.h"
#include "run/queues.h"
#include "tools/hooks.h"

struct turn_end {
	struct halt *halt;
	const struct settings *settings;
	const struct session_dir *dir;
	const struct sandbox *sandbox;
	struct checkpoint *checkpoint;
	struct hooks *hooks;
	struct queues *queues;
	const struct budget *budget;
	struct spending *spending;
	struct answer *answer;

	struct chain until; /* pi-until, if this run has a check */
	/* Of the latest turn. */
	bool check_passed;
	bool stopped;       /* by one of the user's hooks */
	bool continues;     /* a hook gave the model a message */
	struct buf failure; /* a hook's "fail" */
};

/* For a run that may make requests. A new prompt drops the check of the prompt before. Returns
 * false after appending the reason to *error. */
bool turn_end_open(struct turn_end *end, bool has_new_prompt, struct buf *error);
/* Whether the loop has to stop. If a hook said "continue", the next steering message is its text.
 */
bool turn_end_says_stop(struct turn_end *end, json_t *reply, json_t *results, long turn);
/* Whether the run has a check that has not passed since the latest turn. */
bool turn_end_owes_check(const struct turn_end *end);
/* Runs that check outside a turn. Returns whether the loop has to go on, as it failed. */
bool turn_end_check_now(struct turn_end *end);
/* A check that has passed is done with, if the run `succeeded`. */
void turn_end_close(struct turn_end *end, bool succeeded);

#endif
