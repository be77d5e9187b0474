/* When a run may make no further request: --max-turns, --max-time and the limits on cost. */
#ifndef PI_LOOP_BUDGET_H
#define PI_LOOP_BUDGET_H

#include "guard/spending.h"

struct budget {
	struct halt *halt;
	const struct settings *settings;
	const struct spending *spending;
	long turns; /* that the model has answered in this run */
	int64_t start_ms;
	char time_limit[64]; /* as it was typed; empty if there is none */
	bool is_out_of_time;
	struct watch timer;
};

/* Counts turns and time from now. */
void budget_start(struct budget *budget);
/* Aborts the run with EXIT_BUDGET once `duration` has passed since its start. NULL means never. */
void budget_limit_time(struct budget *budget, const char *duration);
bool budget_is_spent(const struct budget *budget);
/* Before a request, as a summary or another agent may have spent the rest since the last turn. */
void budget_abort_if_spent(struct budget *budget);
/* Appends which budget ran out. */
void budget_explain(const struct budget *budget, struct buf *out);

#endif
