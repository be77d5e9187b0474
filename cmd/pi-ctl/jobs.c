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

/* Has the run cancel those calls, or with no ids all. Returns how many it cancelled. */
static size_t cancel_calls(struct ctl *ctl, json_t *ids)
{
	int socket_fd = link_send_new(ctl, json_pack("{s:s, s:O}", "type", "cancel", "ids", ids));
	pid_t agent;

	if (!link_answers_within(socket_fd, LINK_RECEIPT_MS) &&
	    presence_is_running(&ctl->dir, &agent))
		complain("waiting for the agent, process %ld; " IF_STOPPED, (long)agent);
	json_t *reply = link_reply(socket_fd);
	size_t count = json_array_size(json_object_get(reply, "cancelled"));
	json_decref(reply);
	return count;
}

int ctl_cancel(struct ctl *ctl)
{
	json_t *ids = json_array();

	for (size_t i = 0; i < ctl->words.count; i++)
		if (!cancel_job(ctl, ctl->words.items[i]))
			json_array_append_new(ids, json_text(span_of(ctl->words.items[i])));
	size_t count = ctl->words.count - json_array_size(ids);

	if ((!count || json_array_size(ids)) && link_lock(ctl))
		count += cancel_calls(ctl, ids);
	else if (!count)
		link_refuse_idle(ctl, "");
	json_decref(ids);
	if (!count && !ctl->words.count)
		die(EXIT_ERROR,
		    "no call is running in the foreground; to end a job or service, give "
		    "its id from 'pi-ctl jobs'");
	if (!count || count < ctl->words.count)
		die(EXIT_ERROR, "%s; see 'pi-ctl jobs', and pendingToolCalls in 'pi-ctl state'",
		    count ? "only some of those calls were running" : "no such call is running");
	return EXIT_OK;
}
