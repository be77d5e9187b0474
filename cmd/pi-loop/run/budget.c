#include "run/budget.h"

static bool abort_when_due(struct watch *timer)
{
	struct budget *budget = CONTAINER_OF(timer, struct budget, timer);

	if (timer->alarm || halt_is_abort(budget->halt))
		return false;
	budget->spent = "max-time";
	halt_abort(budget->halt, EXIT_BUDGET);
	return true;
}

void budget_start(struct budget *budget)
{
	const char *duration = settings_text(budget->settings, "max-time");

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

static bool reaches(struct budget *budget, const char *name, double used)
{
	/* Ten times 0.1 falls just short of 1. */
	if (!settings_count(budget->settings, name) ||
	    used + 1e-9 < settings_real(budget->settings, name))
		return false;
	budget->spent = name;
	return true;
}

bool budget_is_spent(struct budget *budget)
{
	return budget->spent || reaches(budget, "max-cost", budget->session->cost) ||
	       reaches(budget, "max-turns", (double)budget->turns);
}

void budget_explain(const struct budget *budget, bool for_front_end, struct buf *out)
{
	const char *limit = settings_text(budget->settings, budget->spent);
	bool is_cost = !strcmp(budget->spent, "max-cost");

	if (!is_cost && for_front_end)
		buf_printf(out, "the budget ran out: --%s %s; send a message to go on",
			   budget->spent, limit);
	else if (!is_cost)
		buf_printf(out, "the budget ran out: --%s %s; go on with 'pi-loop -s %s'",
			   budget->spent, limit, budget->session->path);
	else
		buf_printf(out,
			   "the budget ran out: --max-cost %s, and the session has cost $%.4g; "
			   "raise it to go on",
			   limit, budget->session->cost);
}
