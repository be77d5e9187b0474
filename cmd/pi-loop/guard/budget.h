/* When a run may make no further request: --max-turns, --max-time and the limits on cost. */
#ifndef PI_LOOP_BUDGET_H
#define PI_LOOP_BUDGET_H

#include "guard/spending.h"

struct budget {
	struct halt *halt;
	const struct settings *settings;
	const struct spending *spending;
	long turns; /* that the model has answered in this run */
	bool is_out_of_time;
	struct watch timer;
};

/* Starts a run's count. When its time is up, the run is aborted with EXIT_BUDGET. */
void budget_start(struct budget *budget);
void budget_stop_clock(struct budget *budget);
bool budget_is_spent(const struct budget *budget);
/* Before a request, as a summary or another agent may have spent the rest since the last turn. */
void budget_abort_if_spent(struct budget *budget);
/* Appends which budget ran out. */
void budget_explain(const struct budget *budget, struct buf *out);

#endif
