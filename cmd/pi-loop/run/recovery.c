#include "run/recovery.h"

#include "loop.h"

static bool can_compact(const struct agent *agent)
{
	return agent->request.llm_error.kind == ERROR_OVERFLOW &&
	       transcript_last(&agent->transcript)->role == ROLE_ASSISTANT &&
	       compaction_may_help(&agent->compaction, agent->transcript.session.length - 1);
}

json_t *recovery_run(struct agent *agent, struct delivery *prompt)
{
	struct retry *retry = &agent->retry;

	for (;;) {
		json_t *reply = loop_run(agent, prompt);
		const char *why = json_get_string(reply, "errorMessage", ABORTED_REPLY);
		int64_t delay_ms =
			retry_delay_ms(retry, agent->request.llm_error, retry->count + 1);
		bool again =
			(delay_ms >= 0 || can_compact(agent)) && !budget_is_spent(&agent->budget);

		transcript_emit_end(&agent->transcript, again);
		if (again)
			transcript_drop_last(&agent->transcript);
		if (again && delay_ms >= 0)
			retry_back_off(retry, "auto_retry_start", ++retry->count, delay_ms, why);
		else if (again && !halt_has_come(&agent->halt))
			compaction_run(&agent->compaction, COMPACTION_OVERFLOW, NULL);
		if (!again || halt_is_abort(&agent->halt)) {
			retry_end(retry, halt_is_abort(&agent->halt) ? ABORTED_REPLY : why);
			return reply;
		}
		json_decref(reply);
	}
}
