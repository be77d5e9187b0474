/* The loop: ask the model, run the tools it calls, and go round until nothing is left to say.
 *
 * It has no error paths. Once a stage has failed or the run is aborted, nothing more is taken from
 * the queues, and the next reply says what happened. */
#include "loop.h"

#include "message/message.h"
#include "tools/batch.h"

enum verdict { CALLED_TOOLS, ANSWERED, STOP };

void loop_start_turn(struct agent *agent)
{
	agent->turn++;
	events_emit(&agent->events, span_of("{\"type\":\"turn_start\"}"));
}

void loop_end_turn(struct agent *agent, json_t *reply, json_t *results)
{
	events_emit_new(&agent->events, json_pack("{s:s, s:O, s:O}", "type", "turn_end", "message",
						  reply, "toolResults", results));
}

static void make_room(struct agent *agent)
{
	struct compaction *compaction = &agent->compaction;

	if (!compaction_is_due(compaction) ||
	    !compaction_may_help(compaction, agent->transcript.session.length))
		return;
	compaction_run(compaction, COMPACTION_THRESHOLD, NULL);
	agent_take_changes(agent);
}

static json_t *ask_model(struct agent *agent)
{
	bool started;

	agent_take_changes(agent);
	make_room(agent);
	json_t *reply = request_reply(&agent->request, &started);
	terminal_reclaim(&agent->terminal);
	batch_hold(&agent->caller, reply);
	transcript_add(&agent->transcript, reply, NULL, started);
	if (!message_failed(reply)) {
		retry_end(&agent->retry, NULL);
		agent->compaction.overflowed &= agent->request.llm_error.kind == ERROR_OVERFLOW;
	}
	return reply;
}

static enum verdict finish_turn(struct agent *agent, json_t *reply)
{
	json_t *results = json_array();
	bool goes_on = !message_failed(reply) && batch_run(&agent->caller, reply, results);

	loop_end_turn(agent, reply, results);
	bool stop =
		message_failed(reply) || hooks_say_stop(&agent->hooks, reply, results, agent->turn);
	json_decref(results);
	return stop ? STOP : goes_on ? CALLED_TOOLS : ANSWERED;
}

json_t *loop_run(struct agent *agent, struct delivery *prompt)
{
	struct queues *queues = &agent->queues;
	struct delivery pending = { 0 };
	bool steered_already = prompt->queue == QUEUE_STEER;

	transcript_emit_start(&agent->transcript);
	loop_start_turn(agent);
	queues_deliver(queues, prompt);
	if (!steered_already)
		queues_take(queues, QUEUE_STEER, &pending);

	for (;;) {
		queues_deliver(queues, &pending);
		json_t *reply = ask_model(agent);
		enum verdict verdict = finish_turn(agent, reply);

		if (verdict == STOP)
			return reply;
		bool more = queues_take(queues, QUEUE_STEER, &pending) || verdict == CALLED_TOOLS ||
			    queues_take(queues, QUEUE_FOLLOW_UP, &pending) ||
			    queues_take_last(queues, &pending) || agent->halt.failure.len;
		if (!more)
			return reply;
		json_decref(reply);
		loop_start_turn(agent);
	}
}
