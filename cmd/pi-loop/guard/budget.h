/* --max-turns, --max-cost and --max-time. */
#ifndef PI_LOOP_BUDGET_H
#define PI_LOOP_BUDGET_H

#include "run/halt.h"
#include "session/session.h"
#include "settings/settings.h"

struct budget {
	struct halt *halt;
	const struct settings *settings;
	const struct session *session;
	long turns;                  /* that the model has answered in this run */
	const struct setting *spent; /* the setting that ran out, or NULL */
	struct watch timer;
};

/* Starts a run's count. When its time is up, the run is aborted with EXIT_BUDGET. */
void budget_start(struct budget *budget);
void budget_stop_clock(struct budget *budget);
/* Whether there may be no further request. */
bool budget_is_spent(struct budget *budget);
/* Before a request, as a summary may have spent the rest since the last turn ended. */
void budget_abort_if_overdrawn(struct budget *budget);
/* Appends which budget ran out. */
void budget_explain(const struct budget *budget, struct buf *out);

#endif
