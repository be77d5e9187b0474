/* What follows a request that failed: a wait and another try, another model, or nothing. */
#ifndef PI_LOOP_RETRY_H
#define PI_LOOP_RETRY_H

#include "events/events.h"
#include "guard/budget.h"
#include "model/model.h"

enum error_kind { ERROR_FINAL, ERROR_TRANSIENT, ERROR_OVERFLOW, ERROR_QUOTA };

/* What a stage's error record asks of the agent. */
struct llm_error {
	enum error_kind kind;
	int64_t retry_after_ms; /* negative if it does not say */
	int status;             /* of the HTTP response; 0 if it does not say */
};

enum remedy { REMEDY_NONE, REMEDY_WAIT, REMEDY_FALL_BACK };

struct retry {
	const struct halt *halt;
	struct events *events;
	const struct settings *settings;
	struct model *model;
	struct spending *spending;
	struct budget *budget;
	const char *start_event; /* the type of the event that announces a wait */

	int count;            /* of retries, since the last good reply */
	double replies_known; /* spending_count_replies() at the last retry */
};

struct llm_error llm_error_of(const json_t *record);
enum remedy retry_choose_remedy(const struct retry *retry, struct llm_error llm_error);
/* Announces the wait before the next try, and waits unless aborted. */
void retry_back_off(struct retry *retry, struct llm_error llm_error, const char *why);
/* Goes on to the next --fallback-model, and says so. False if none can be used. */
bool retry_fall_back(struct retry *retry, const char *why);
/* Says how the retries ended, if there were any. final_error is NULL after a success. */
void retry_end(struct retry *retry, const char *final_error);
/* Before any request: sits out a wait that another agent was told to make, and then aborts the run
 * if the budget is spent. */
void retry_await_turn(const struct retry *retry);

#endif
