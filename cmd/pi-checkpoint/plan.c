#include "plan.h"

#include "edits.h"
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
		report_add(plan->report->edited, "%s", from->path);
	item_assign(wanted, to);
}

static void add_step(struct plan *plan, const json_t *step)
{
	bool ran_command = json_get_flag(step, "command");
	json_t *edits = ran_command ? edits_during(step, plan->session_path) : NULL;
	struct listing changes = { 0 };

	step_read(plan->store, step, &changes);
	for (size_t at = 0; at + 1 < changes.count; at += 2) {
		const struct item *before = &changes.items[at], *after = before + 1;
		const struct item *from = plan->backwards ? after : before;
		const struct item *to = plan->backwards ? before : after;
		enum author author = edits_author(edits, plan->store, before, after);

		if (item_is_repository_state(before)) {
			listing_add(&plan->repositories, from);
			listing_add(&plan->repositories, to);
		} else if (author == AUTHOR_OTHER) {
			report_add(plan->report->left, "%s (another session's)", before->path);
		} else {
			add_change(plan, from, to);
			if (author == AUTHOR_BOTH)
				report_add(plan->report->edited, "%s", before->path);
			if (ran_command)
				report_add(plan->report->unsure, "%s", before->path);
		}
	}
	listing_release(&changes);
	json_decref(edits);
}

void plan_add_steps(struct plan *plan, const json_t *steps)
{
	size_t count = json_array_size(steps);

	for (size_t i = 0; i < count; i++)
		add_step(plan, json_array_get(steps, plan->backwards ? count - 1 - i : i));
	listing_sort(&plan->expected);
	listing_sort(&plan->wanted);
	plan->start_ms = json_get_integer(json_array_get(steps, 0), "start", plan->start_ms);
	plan->end_ms = json_get_integer(json_array_get(steps, count - 1), "end", plan->end_ms);
}

void plan_drop_files(struct plan *plan)
{
	listing_release(&plan->expected);
	listing_release(&plan->wanted);
	json_object_clear(plan->report->edited);
}

void plan_release(struct plan *plan)
{
	listing_release(&plan->expected);
	listing_release(&plan->wanted);
	listing_release(&plan->repositories);
}
