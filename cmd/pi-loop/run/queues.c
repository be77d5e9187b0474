#include "run/queues.h"

#include "message/message.h"
#include "agent.h"
#include "session/spool.h"
#include "json/scan.h"

static bool keep_update(struct span record, void *context)
{
	struct queues *queues = context;

	if (!scan_string_is(scan_member(record, "type"), "queue_update"))
		return false;
	buf_clear(&queues->update);
	buf_add(&queues->update, record);
	return true;
}

void queues_start(struct agent *agent)
{
	struct stage *stage = &agent->queues.stage;

	stage_init(stage, &agent->abort.host, "queue stage", agent->config->loop.queue_cmd);
	if (!stage->name) {
		stage_init_toolkit(stage, &agent->abort.host, "queue stage", "pi-queue", true);
		list_add(&stage->argv, "serve");
		list_add(&stage->argv, "--notify");
	}
	stage->take_notice = keep_update;
	stage->notice_context = &agent->queues;
	stage_warm_up(stage);
}

bool queues_announce(struct agent *agent)
{
	struct queues *queues = &agent->queues;
	struct span record;

	while (queues->stage.job && job_next(queues->stage.job, &record) == RECORD_READY)
		keep_update(record, queues);
	if (!queues->update.len)
		return false;
	events_emit(&agent->events, buf_span(&queues->update));
	buf_clear(&queues->update);
	return true;
}

static json_t *ask_new(struct agent *agent, json_t *request)
{
	struct buf error = { 0 };
	json_t *reply = stage_ask_new(&agent->queues.stage, request, &error);

	if (!reply)
		agent_fail(agent, &error);
	return reply;
}

/* Only what is on disk in the session may leave the queue. */
static void acknowledge(struct agent *agent, json_t *ids)
{
	struct buf error = { 0 };

	if (!ids || agent->unstored)
		return;
	if (session_sync(&agent->session, &error) < 0)
		agent_fail(agent, &error);
	else
		json_decref(ask_new(agent, json_pack("{s:s, s:O}", "type", "ack", "ids", ids)));
}

static const char *fault_of(const json_t *reply)
{
	const json_t *messages = json_object_get(reply, "messages");
	const json_t *ids = json_object_get(reply, "ids");

	if (json_object_size(reply) && !json_is_array(messages))
		return "expected {\"type\":\"messages\",\"messages\":[...]}";
	if (json_is_array(ids) && json_array_size(ids) != json_array_size(messages))
		return "\"ids\" needs one id for each message";
	for (size_t i = 0; i < json_array_size(messages); i++)
		if (message_fault(json_array_get(messages, i)))
			return message_fault(json_array_get(messages, i));
	return NULL;
}

static bool is_news(const struct agent *agent, const struct delivery *delivery, size_t index)
{
	return !delivery->ids ||
	       !session_has_queue_id(&agent->session, json_array_get(delivery->ids, index));
}

static void take_once(struct agent *agent, enum queue queue, struct delivery *delivery)
{
	const char *mode = json_get_string(
		agent->settings, queue == QUEUE_STEER ? "steering-mode" : "follow-up-mode",
		"one-at-a-time");
	json_t *reply =
		ask_new(agent, json_pack("{s:s, s:s, s:s}", "type", "take", "queue",
					 queue == QUEUE_STEER ? SPOOL_STEER : SPOOL_FOLLOW_UP,
					 "mode", mode));
	json_t *messages = json_object_get(reply, "messages");
	json_t *ids = json_object_get(reply, "ids");
	struct buf error = { 0 };

	if (fault_of(reply)) {
		buf_printf(&error, "the queue stage (%s) gave a wrong reply: %s",
			   agent->queues.stage.command, fault_of(reply));
		agent_fail(agent, &error);
	} else if (json_array_size(messages)) {
		*delivery = (struct delivery){ queue, json_incref(messages),
					       json_is_array(ids) ? json_incref(ids) : NULL };
	}
	json_decref(reply);
}

bool queues_take(struct agent *agent, enum queue queue, struct delivery *delivery)
{
	json_t *skipped = NULL;
	bool found = false;

	while (!found && !agent_halted(agent)) {
		take_once(agent, queue, delivery);
		for (size_t i = 0; i < json_array_size(delivery->messages); i++)
			found |= is_news(agent, delivery, i);
		if (found)
			break;
		/* Delivered before a crash, but not acknowledged. A stage that offers the same
		 * again has nothing more. */
		bool exhausted = !delivery->messages || json_equal(skipped, delivery->ids);
		if (!exhausted)
			acknowledge(agent, delivery->ids);
		json_decref(skipped);
		skipped = json_incref(delivery->ids);
		delivery_release(delivery);
		if (exhausted)
			break;
	}
	json_decref(skipped);
	return found;
}

void queues_deliver(struct agent *agent, struct delivery *delivery)
{
	for (size_t i = 0; i < json_array_size(delivery->messages); i++)
		if (is_news(agent, delivery, i))
			agent_add_message(agent, json_array_get(delivery->messages, i),
					  json_array_get(delivery->ids, i), false);
	acknowledge(agent, delivery->ids);
	delivery_release(delivery);
	queues_announce(agent);
}

void delivery_release(struct delivery *delivery)
{
	json_decref(delivery->messages);
	json_decref(delivery->ids);
	*delivery = (struct delivery){ 0 };
}

void queues_release(struct queues *queues)
{
	buf_release(&queues->update);
}
