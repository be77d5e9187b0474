/* The loop: ask the model, run the tools it calls, and go round until nothing is left to say.
 *
 * It has no error paths. Once a stage has failed or the run is aborted, nothing more is taken from
 * the queues, and the next reply says what happened. */
#include "loop.h"

#include "message/message.h"
#include "tools/batch.h"

enum verdict { CALLED_TOOLS, ANSWERED, STOP };

void loop_start_turn(struct loop *loop)
{
	loop->turn++;
	events_emit(loop->events, span_of("{\"type\":\"turn_start\"}"));
}

void loop_end_turn(struct loop *loop, json_t *reply, json_t *results)
{
	events_emit_new(loop->events, json_pack("{s:s, s:O, s:O}", "type", "turn_end", "message",
						reply, "toolResults", results));
}

static void make_room(struct loop *loop)
{
	struct compaction *compaction = loop->compaction;

	if (!compaction_is_due(compaction) ||
	    !compaction_may_help(compaction, loop->transcript->session.length))
		return;
	compaction_run(compaction, COMPACTION_THRESHOLD, NULL);
	loop->take_changes(loop);
}

static json_t *ask_model(struct loop *loop)
{
	bool started;

	loop->take_changes(loop);
	make_room(loop);
	json_t *reply = request_reply(loop->request, &started);
	terminal_reclaim(loop->hooks->terminal);
	batch_receive(loop->caller, reply);
	transcript_add(loop->transcript, reply, NULL, started);
	if (!message_failed(reply)) {
		retry_end(loop->retry, NULL);
		loop->compaction->overflowed &= loop->request->llm_error.kind == ERROR_OVERFLOW;
	}
	return reply;
}

static enum verdict finish_turn(struct loop *loop, json_t *reply)
{
	json_t *results = json_array();
	bool goes_on = !message_failed(reply) && batch_run(loop->caller, reply, NULL, results);

	loop_end_turn(loop, reply, results);
	bool stop = message_failed(reply) ||
		    turn_end_says_stop(loop->turn_end, reply, results, loop->turn);
	json_decref(results);
	return stop ? STOP : goes_on ? CALLED_TOOLS : ANSWERED;
}

json_t *loop_run(struct loop *loop, struct delivery *prompt)
{
	struct queues *queues = loop->queues;
	struct delivery pending = { 0 };
	bool steered_already = prompt->queue == QUEUE_STEER;

	transcript_emit_start(loop->transcript);
	loop_start_turn(loop);
	queues_deliver(queues, prompt);
	if (!steered_already)
		queues_take(queues, QUEUE_STEER, &pending);

	for (;;) {
		queues_deliver(queues, &pending);
		json_t *reply = ask_model(loop);
		enum verdict verdict = finish_turn(loop, reply);

		if (verdict == STOP)
			return reply;
		bool more = queues_take(queues, QUEUE_STEER, &pending) || verdict == CALLED_TOOLS ||
			    queues_take(queues, QUEUE_FOLLOW_UP, &pending) ||
			    queues_take_last(queues, &pending) || loop->halt->failure.len;
		if (!more)
			return reply;
		json_decref(reply);
		loop_start_turn(loop);
	}
}
