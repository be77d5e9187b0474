/* The loop: ask the model, run the tools it calls, and go round until nothing is left to say.
 *
 * It has no error paths. When a stage fails, agent->failure is set and the next reply is that
 * error; after an abort nothing more is taken from the queues and no new turn starts. */
#include "loop.h"

#include "message/message.h"
#include "tools/batch.h"
#include "tools/hooks.h"

static void emit_turn_start(struct agent *agent)
{
	agent->turn++;
	events_emit(&agent->events, span_of("{\"type\":\"turn_start\"}"));
}

enum verdict { CALLED_TOOLS, ANSWERED, STOP };

/* From the model's reply to turn_end. */
static enum verdict run_turn(struct agent *agent, json_t *reply)
{
	json_t *results = json_array();
	bool goes_on = !message_failed(reply) && batch_run(agent, reply, results);

	events_emit_new(&agent->events, json_pack("{s:s, s:O, s:O}", "type", "turn_end", "message",
						  reply, "toolResults", results));
	bool stop = message_failed(reply) || hook_says_stop(agent, reply, results);
	json_decref(results);
	return stop ? STOP : goes_on ? CALLED_TOOLS : ANSWERED;
}

json_t *loop_run(struct agent *agent, struct delivery *prompt)
{
	struct delivery pending = { 0 };
	bool steered_already = prompt->queue == QUEUE_STEER;

	agent_emit_start(agent);
	emit_turn_start(agent);
	queues_deliver(agent, prompt);
	if (!steered_already)
		queues_take(agent, QUEUE_STEER, &pending);

	for (;;) {
		queues_deliver(agent, &pending);
		json_t *reply = model_ask(agent);
		enum verdict verdict = run_turn(agent, reply);

		if (verdict == STOP)
			return reply;
		bool more = queues_take(agent, QUEUE_STEER, &pending) || verdict == CALLED_TOOLS ||
			    queues_take(agent, QUEUE_FOLLOW_UP, &pending) || agent->failure.len;
		if (!more || (agent_aborted(agent) && !pending.messages))
			return reply;
		json_decref(reply);
		emit_turn_start(agent);
	}
}
