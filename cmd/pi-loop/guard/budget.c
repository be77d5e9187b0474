#include "guard/budget.h"

#include <stdio.h>

static bool abort_when_due(struct watch *timer)
{
	struct budget *budget = CONTAINER_OF(timer, struct budget, timer);

	if (timer->alarm || halt_is_abort(budget->halt))
		return false;
	budget->is_out_of_time = true;
	halt_abort(budget->halt, EXIT_BUDGET);
	return true;
}

static void set_timer(struct budget *budget)
{
	reactor_remove(&budget->timer);
	if (!*budget->time_limit)
		return;
	budget->timer = (struct watch){ .paused = true,
					.flush = abort_when_due,
					.alarm = budget->start_ms +
						 options_duration_ms(budget->time_limit) };
	reactor_add(&budget->timer);
}

void budget_start(struct budget *budget)
{
	budget->turns = 0;
	budget->start_ms = clock_monotonic_ms();
	budget->is_out_of_time = false;
	set_timer(budget);
}

void budget_limit_time(struct budget *budget, const char *duration)
{
	snprintf(budget->time_limit, sizeof(budget->time_limit), "%s", duration ? duration : "");
	set_timer(budget);
}

bool budget_is_spent(const struct budget *budget)
{
	bool is_out_of_turns = settings_count(budget->settings, SET_MAX_TURNS) &&
			       budget->turns >= settings_integer(budget->settings, SET_MAX_TURNS);

	return budget->is_out_of_time || spending_is_exhausted(budget->spending) || is_out_of_turns;
}

void budget_abort_if_spent(struct budget *budget)
{
	if (!halt_is_stopping(budget->halt) && budget_is_spent(budget))
		halt_abort(budget->halt, EXIT_BUDGET);
}

void budget_explain(const struct budget *budget, struct buf *out)
{
	const char *unanswered = budget->halt->host.unanswered;

	buf_add_text(out, "the budget ran out: ");
	if (budget->is_out_of_time)
		buf_printf(out, "--max-time %s%s%s", budget->time_limit,
			   *unanswered ? ", and " : "", unanswered);
	else if (spending_is_exhausted(budget->spending))
		spending_explain(budget->spending, out);
	else
		buf_printf(out, "--max-turns %s", settings_text(budget->settings, SET_MAX_TURNS));
}
