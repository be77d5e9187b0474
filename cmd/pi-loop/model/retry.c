#include "model/retry.h"

#include "loop.h"
#include "message/message.h"
#include "model/compaction.h"

enum { DELAY_MAX_MS = 60 * 1000 };

static bool is_on(const struct agent *agent, const char *setting)
{
	return !json_member_is(agent->settings, setting, "off") && !agent_halted(agent);
}

int64_t recovery_delay_ms(const struct agent *agent, struct llm_error llm_error, int attempt)
{
	int64_t delay_ms = agent->config->loop.retry_delay_ms;

	if (llm_error.kind != ERROR_TRANSIENT || !is_on(agent, "auto-retry") ||
	    attempt > agent->config->loop.max_retries || llm_error.retry_after_ms > DELAY_MAX_MS)
		return -1;
	if (llm_error.retry_after_ms >= 0)
		return llm_error.retry_after_ms;
	while (--attempt && delay_ms && delay_ms < DELAY_MAX_MS)
		delay_ms *= 2;
	return delay_ms < DELAY_MAX_MS ? delay_ms : DELAY_MAX_MS;
}

void recovery_back_off(struct agent *agent, const char *event_type, int attempt, int64_t delay_ms,
		       const char *why)
{
	events_emit_new(&agent->events,
			json_pack("{s:s, s:i, s:I, s:I, s:s}", "type", event_type, "attempt",
				  attempt, "maxAttempts",
				  (json_int_t)agent->config->loop.max_retries, "delayMs",
				  (json_int_t)delay_ms, "errorMessage", why));
	for (int64_t end = clock_monotonic_ms() + delay_ms;
	     !agent_aborted(agent) && clock_monotonic_ms() < end;)
		if (!queues_announce(agent))
			reactor_wait(end);
}

/* final_error is NULL after a success. */
static void end_retries(struct agent *agent, const char *final_error)
{
	if (agent->model.retries)
		events_emit_new(&agent->events,
				json_pack("{s:s, s:b, s:i, s:s*}", "type", "auto_retry_end",
					  "success", !final_error, "attempt", agent->model.retries,
					  "finalError", final_error));
	agent->model.retries = 0;
}

/* Some servers cut an over-long prompt's reply to nothing rather than refuse it. */
static bool is_silent_overflow(const struct agent *agent, const json_t *reply)
{
	const json_t *usage = json_object_get(reply, "usage");
	double input = json_number_value(json_object_get(usage, "input")) +
		       json_number_value(json_object_get(usage, "cacheRead"));

	return json_member_is(reply, "stopReason", "length") &&
	       !json_get_integer(usage, "output", 0) && agent->model.window > 0 &&
	       input >= 0.99 * (double)agent->model.window;
}

void recovery_note_success(struct agent *agent, const json_t *reply)
{
	end_retries(agent, NULL);
	if (is_silent_overflow(agent, reply))
		agent->model.llm_error.kind = ERROR_OVERFLOW;
	else
		agent->model.overflowed = false;
}

void recovery_make_room(struct agent *agent)
{
	if (!is_on(agent, "auto-compact") || agent->model.overflowed || !compaction_is_due(agent) ||
	    !compaction_is_possible(agent, agent->session.length))
		return;
	compaction_run(agent, COMPACTION_THRESHOLD, NULL);
	agent_take_changes(agent);
}

/* Branches off just before the transcript's last message. */
static void drop_last(struct agent *agent)
{
	struct session *session = &agent->session;
	struct buf error = { 0 };

	if (session_branch(session, session_at(session, session->length - 1)->parent, "retry", NULL,
			   &error) < 0)
		agent_fail(agent, &error);
}

void recovery_drop_failed(struct agent *agent)
{
	const struct session *session = &agent->session;

	while (!agent_halted(agent) && session->length &&
	       session_at(session, session->length - 1)->failed)
		drop_last(agent);
}

static bool can_compact(const struct agent *agent)
{
	const struct session *session = &agent->session;

	return agent->model.llm_error.kind == ERROR_OVERFLOW && !agent->model.overflowed &&
	       is_on(agent, "auto-compact") &&
	       session_at(session, session->length - 1)->role == ROLE_ASSISTANT &&
	       compaction_is_possible(agent, session->length - 1);
}

json_t *recovery_run(struct agent *agent, struct delivery *prompt)
{
	struct model *model = &agent->model;

	for (;;) {
		json_t *reply = loop_run(agent, prompt);
		const char *why = json_get_string(reply, "errorMessage", "The run was aborted.");
		int64_t delay_ms = recovery_delay_ms(agent, model->llm_error, model->retries + 1);
		bool again = delay_ms >= 0 || can_compact(agent);

		agent_emit_end(agent, again);
		if (again)
			drop_last(agent);
		if (delay_ms >= 0) {
			recovery_back_off(agent, "auto_retry_start", ++model->retries, delay_ms,
					  why);
		} else if (again && !agent_halted(agent)) {
			model->overflowed = true;
			compaction_run(agent, COMPACTION_OVERFLOW, NULL);
		}
		if (!again || agent_aborted(agent)) {
			end_retries(agent, agent_aborted(agent) ? "The run was aborted." : why);
			return reply;
		}
		json_decref(reply);
	}
}
