#include "plan.h"

#include "agent/edit_log.h"
#include "look.h"
#include "step.h"

static void add_change(struct plan *plan, const struct item *from, const struct item *to)
{
	struct item *wanted = listing_find(&plan->wanted, from->path);

	if (!wanted) {
		listing_add(&plan->expected, from);
		listing_add(&plan->wanted, to);
		return;
	}
	if (!items_have_same_content(wanted, from))
		report_add(EDITED, "%s", from->path);
	item_assign(wanted, to);
}

static void add_step(struct plan *plan, const json_t *step, const char *session_path)
{
	bool ran_command = json_get_flag(step, "command");
	json_t *others = ran_command ? edit_log_read(json_get_integer(step, "start", 0),
						     json_get_integer(step, "end", 0), session_path)
				     : NULL;
	struct listing changes = { 0 };

	plan->is_late |= json_get_flag(step, "late");
	step_read(plan->store, step, &changes);
	for (size_t at = 0; at + 1 < changes.count; at += 2) {
		const struct item *before = &changes.items[at], *after = before + 1;
		const struct item *from = plan->backwards ? after : before;
		const struct item *to = plan->backwards ? before : after;

		if (item_is_repository_state(before)) {
			listing_add(&plan->repositories, from);
			listing_add(&plan->repositories, to);
		} else if (json_object_get(others, look_absolute(plan->store, before->path))) {
			report_add(LEFT, "%s (another session's)", before->path);
		} else {
			add_change(plan, from, to);
			if (ran_command)
				listing_add(&plan->by_command, before);
		}
	}
}

void plan_make(struct plan *plan, const json_t *steps, const char *session_path)
{
	size_t count = json_array_size(steps);

	for (size_t i = 0; i < count; i++)
		add_step(plan, json_array_get(steps, plan->backwards ? count - 1 - i : i),
			 session_path);
	listing_sort(&plan->expected);
	listing_sort(&plan->wanted);
	plan->start_ms = json_get_integer(json_array_get(steps, 0), "start", 0);
	plan->end_ms = json_get_integer(json_array_get(steps, count - 1), "end", 0);
}
