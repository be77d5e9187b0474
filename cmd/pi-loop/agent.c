/* The agent while it runs. */
#include "agent.h"

#include "base/alloc.h"
#include "session/state.h"
#include "session/upkeep.h"

void agent_fail(struct agent *agent, struct buf *why)
{
	terminal_await_interrupt(&agent->terminal);
	if (!agent_halted(agent))
		buf_add(&agent->failure, buf_span(why));
	buf_release(why);
}

void agent_wait(struct agent *agent)
{
	if (!queues_announce(agent))
		reactor_wait(agent->abort.deadline);
}

void agent_add_message(struct agent *agent, const json_t *message, const json_t *queue_id,
		       bool started)
{
	struct buf text = { 0 }, error = { 0 };

	terminal_reclaim(&agent->terminal);
	json_add(&text, message);
	/* After one failed append there are no more, or the stored history would have a hole. */
	if (!agent->unstored &&
	    session_add_message(&agent->session, buf_span(&text), queue_id, &error) < 0) {
		agent->unstored = true;
		complain("%s", error.data);
		agent_fail(agent, &error);
	}
	if (agent->unstored)
		session_hold_message(&agent->session, buf_span(&text));
	agent->new_entries =
		xgrow(agent->new_entries, agent->new_count, sizeof(*agent->new_entries));
	agent->new_entries[agent->new_count++] = agent->session.entry_count - 1;

	if (!started)
		events_wrap(&agent->events,
			    "{\"type\":\"message_start\",\"message\":", buf_span(&text));
	events_wrap(&agent->events, "{\"type\":\"message_end\",\"message\":", buf_span(&text));
	buf_release(&text);
}

void agent_take_changes(struct agent *agent)
{
	struct buf error = { 0 };

	if (agent->changes_spooled && !agent->unstored) {
		agent->changes_spooled = false;
		if (session_apply_changes(&agent->session, &agent->dir, &error) < 0)
			agent_fail(agent, &error);
	}
	while (agent->settings_changed && !agent_halted(agent)) {
		agent->settings_changed = false;
		if (tools_choose(agent, &error) < 0) {
			complain("%s", error.data);
			buf_release(&error);
		}
		if (model_configure(agent, &error) < 0)
			agent_fail(agent, &error);
	}
}

json_t *agent_state(const struct agent *agent)
{
	json_t *state = session_state(&agent->session, &agent->dir, agent->settings);
	json_t *live = model_state(&agent->model);

	json_object_set_new(live, "tools", tools_names(&agent->tools));
	if (agent->settings_changed)
		session_state_show_settings(live, agent->settings);
	json_object_update_new(state, live);
	json_object_update_new(
		state,
		json_pack("{s:b, s:b, s:b, s:o?, s:O}", "running", true, "isStreaming", true,
			  "isCompacting", agent->compacting, "streamingMessage",
			  agent->model.streaming ? partial_message(&agent->model.partial) : NULL,
			  "pendingToolCalls", agent->pending_calls));
	return state;
}

void agent_emit_start(struct agent *agent)
{
	agent->new_count = 0;
	events_emit(&agent->events, span_of("{\"type\":\"agent_start\"}"));
}

/* The messages go from the file to the events one by one, so they are never all in memory. */
void agent_emit_end(struct agent *agent, bool will_retry)
{
	const struct entry *entries = agent->session.entries;
	struct buf message = { 0 };
	size_t size = 128;
	bool omitted;

	for (size_t i = 0; i < agent->new_count; i++)
		size += entries[agent->new_entries[i]].message_len + 1;
	omitted = size > RECORD_SIZE_MAX;

	events_write(&agent->events, span_of("{\"type\":\"agent_end\",\"messages\":["));
	for (size_t i = 0; i < agent->new_count && !omitted; i++) {
		buf_add_text(&message, i ? "," : "");
		omitted = session_read_message(&agent->session, &entries[agent->new_entries[i]],
					       &message) < 0;
		if (!omitted)
			events_write(&agent->events, buf_span(&message));
		buf_set_len(&message, 0);
	}
	buf_printf(&message, "],%s\"willRetry\":%s}", omitted ? "\"messagesOmitted\":true," : "",
		   will_retry ? "true" : "false");
	events_emit(&agent->events, buf_span(&message));
	buf_release(&message);
}
