/* pi-ctl jobs and cancel: the calls that are running. */
#include "session/jobs.h"
#include "ctl.h"
#include "proc/record.h"

int ctl_jobs(struct ctl *ctl)
{
	json_t *jobs = session_jobs_list(&ctl->dir, true);

	for (size_t i = 0; i < json_array_size(jobs); i++)
		record_print_new(session_jobs_describe(json_array_get(jobs, i)));
	json_decref(jobs);
	return EXIT_OK;
}

static bool cancel_job(const struct ctl *ctl, const char *id)
{
	json_t *jobs = session_jobs_list(&ctl->dir, true);
	bool found = false;

	for (size_t i = 0; !found && i < json_array_size(jobs); i++)
		found = json_member_is(json_array_get(jobs, i), "toolCallId", id) &&
			session_jobs_cancel(&ctl->dir, json_array_get(jobs, i));
	json_decref(jobs);
	return found;
}

int ctl_cancel(struct ctl *ctl)
{
	json_t *ids = json_array(), *reply = NULL;

	for (size_t i = 0; i < ctl->words.count; i++)
		if (!cancel_job(ctl, ctl->words.items[i]))
			json_array_append_new(ids, json_text(span_of(ctl->words.items[i])));
	size_t count = ctl->words.count - json_array_size(ids);

	if ((!count || json_array_size(ids)) && link_lock(ctl))
		reply = link_ask_new(ctl, json_pack("{s:s, s:O}", "type", "cancel", "ids", ids));
	else if (!count)
		link_refuse_idle(ctl, "");
	count += json_array_size(json_object_get(reply, "cancelled"));
	json_decref(reply);
	json_decref(ids);
	if (!count || count < ctl->words.count)
		die(EXIT_ERROR, "%s; see 'pi-ctl jobs', and pendingToolCalls in 'pi-ctl state'",
		    count ? "only some of those calls were running" : "no such call is running");
	return EXIT_OK;
}
