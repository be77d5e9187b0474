/* Whether a request that failed is made again, and after how long. */
#ifndef PI_LOOP_RETRY_H
#define PI_LOOP_RETRY_H

#include "events/events.h"

enum error_kind { ERROR_FINAL, ERROR_TRANSIENT, ERROR_OVERFLOW };

/* What a stage's error record asks of the agent. */
struct llm_error {
	enum error_kind kind;
	int64_t retry_after_ms; /* negative if it does not say */
};

struct retry {
	const struct halt *halt;
	struct events *events;
	const struct settings *settings;
	int count; /* of the model's requests, since its last good reply */
};

struct llm_error llm_error_of(const json_t *record);
/* How long to wait before retry number `attempt`, or -1 if there is to be none. */
int64_t retry_delay_ms(const struct retry *retry, struct llm_error llm_error, int attempt);
/* Announces the wait with an event of this type, and waits unless aborted. */
void retry_back_off(const struct retry *retry, const char *event_type, int attempt,
		    int64_t delay_ms, const char *why);
/* Says how the retries ended, if there were any. final_error is NULL after a success. */
void retry_end(struct retry *retry, const char *final_error);

#endif
