#include "guard/budget.h"

#include <stdlib.h>

static bool abort_when_due(struct watch *timer)
{
	struct budget *budget = CONTAINER_OF(timer, struct budget, timer);

	if (timer->alarm || halt_is_abort(budget->halt))
		return false;
	budget->spent = &setting_table[SET_MAX_TIME];
	halt_abort(budget->halt, EXIT_BUDGET);
	return true;
}

void budget_start(struct budget *budget)
{
	const char *duration = settings_text(budget->settings, SET_MAX_TIME);

	budget->turns = 0;
	budget->spent = NULL;
	if (!duration)
		return;
	budget->timer =
		(struct watch){ .paused = true,
				.flush = abort_when_due,
				.alarm = clock_monotonic_ms() + options_duration_ms(duration) };
	reactor_add(&budget->timer);
}

void budget_stop_clock(struct budget *budget)
{
	reactor_remove(&budget->timer);
}

static bool reaches(struct budget *budget, enum setting_id id, double used)
{
	/* Ten times 0.1 falls just short of 1. */
	if (!settings_count(budget->settings, id) ||
	    used + 1e-9 < settings_real(budget->settings, id))
		return false;
	budget->spent = &setting_table[id];
	return true;
}

bool budget_is_spent(struct budget *budget)
{
	return budget->spent || reaches(budget, SET_MAX_COST, budget->session->cost) ||
	       reaches(budget, SET_MAX_TURNS, (double)budget->turns);
}

void budget_abort_if_overdrawn(struct budget *budget)
{
	if (!halt_is_stopping(budget->halt) && reaches(budget, SET_MAX_COST, budget->session->cost))
		halt_abort(budget->halt, EXIT_BUDGET);
}

void budget_explain(const struct budget *budget, struct buf *out)
{
	enum setting_id id = (enum setting_id)(budget->spent - setting_table);

	buf_printf(out, "the budget ran out: --%s %s", budget->spent->name,
		   settings_text(budget->settings, id));
	if (id == SET_MAX_COST)
		buf_printf(out, ", and the session has cost $%.4g", budget->session->cost);
	if (id == SET_MAX_TIME && *budget->halt->host.unanswered)
		buf_printf(out, ", and %s", budget->halt->host.unanswered);
}
