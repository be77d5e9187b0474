/* The one retry layer: it runs the loop again after a transient error or an overflow. */
#ifndef PI_LOOP_RETRY_H
#define PI_LOOP_RETRY_H

#include "agent.h"

/* Runs the loop until it ends for good, and returns its last reply, a new reference. */
json_t *recovery_run(struct agent *agent, struct delivery *prompt);
/* Takes failed replies off the end of the transcript; the file keeps them. */
void recovery_drop_failed(struct agent *agent);

/* Before each request, and after each good reply. */
void recovery_make_room(struct agent *agent);
void recovery_note_success(struct agent *agent, const json_t *reply);

/* How long to wait before retry number `attempt`, or -1 if there is to be none. */
int64_t recovery_delay_ms(const struct agent *agent, struct llm_error llm_error, int attempt);
/* Announces the wait with an event of this type, and waits unless aborted. */
void recovery_back_off(struct agent *agent, const char *event_type, int attempt, int64_t delay_ms,
		       const char *why);

#endif
