#include "model/retry.h"

#include "pi/setup.h"

enum { DELAY_MAX_MS = 60 * 1000 };

struct llm_error llm_error_of(const json_t *record)
{
	return (struct llm_error){
		.kind = json_member_is(record, "errorKind", "transient")  ? ERROR_TRANSIENT
			: json_member_is(record, "errorKind", "overflow") ? ERROR_OVERFLOW
									  : ERROR_FINAL,
		.retry_after_ms = json_get_integer(record, "retryAfterMs", -1),
	};
}

int64_t retry_delay_ms(const struct retry *retry, struct llm_error llm_error, int attempt)
{
	int64_t delay_ms = settings_integer(retry->settings, SET_RETRY_DELAY);
	int64_t longest_ms = pi_setup_integer("retry.maxAgentDelayMs", DELAY_MAX_MS);

	if (llm_error.kind != ERROR_TRANSIENT || halt_is_stopping(retry->halt) ||
	    settings_is(retry->settings, SET_AUTO_RETRY, "off") ||
	    attempt > settings_integer(retry->settings, SET_MAX_RETRIES) ||
	    llm_error.retry_after_ms > (longest_ms > DELAY_MAX_MS ? longest_ms : DELAY_MAX_MS))
		return -1;
	if (llm_error.retry_after_ms >= 0)
		return llm_error.retry_after_ms;
	while (--attempt && delay_ms && delay_ms < longest_ms)
		delay_ms *= 2;
	return delay_ms < longest_ms ? delay_ms : longest_ms;
}

void retry_back_off(const struct retry *retry, const char *event_type, int attempt,
		    int64_t delay_ms, const char *why)
{
	json_int_t max_attempts = settings_integer(retry->settings, SET_MAX_RETRIES);

	events_emit_new(retry->events,
			json_pack("{s:s, s:i, s:I, s:I, s:s}", "type", event_type, "attempt",
				  attempt, "maxAttempts", max_attempts, "delayMs",
				  (json_int_t)delay_ms, "errorMessage", why));
	for (int64_t end = clock_monotonic_ms() + delay_ms;
	     !halt_is_abort(retry->halt) && clock_monotonic_ms() < end;)
		events_wait(retry->events, end);
}

void retry_end(struct retry *retry, const char *final_error)
{
	if (retry->count)
		events_emit_new(retry->events,
				json_pack("{s:s, s:b, s:i, s:s*}", "type", "auto_retry_end",
					  "success", !final_error, "attempt", retry->count,
					  "finalError", final_error));
	retry->count = 0;
}
