#include "run/outcome.h"

static const char *reason_of(const struct outcome *outcome, bool aborted)
{
	if (outcome->status == EXIT_BUDGET)
		return "budget";
	if (aborted)
		return "aborted";
	if (outcome->status)
		return outcome->status == EXIT_DEFERRED ? "deferred" : "error";
	return outcome->was_stopped ? "stopped" : "done";
}

json_t *outcome_describe(const struct outcome *outcome, bool aborted)
{
	return json_pack("{s:i, s:s, s:O*, s:O*}", "status", outcome->status, "reason",
			 reason_of(outcome, aborted), "answer", outcome->answer, "pending",
			 outcome->pending);
}

void outcome_release(struct outcome *outcome)
{
	json_decref(outcome->answer);
	json_decref(outcome->pending);
	buf_release(&outcome->message);
	*outcome = (struct outcome){ 0 };
}
