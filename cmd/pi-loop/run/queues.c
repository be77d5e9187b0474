#include "run/queues.h"

#include "message/message.h"
#include "session/presence.h"
#include "session/spool.h"
#include "json/scan.h"

static bool post_update(struct span record, void *events)
{
	if (!scan_string_is(scan_member(record, "type"), "queue_update"))
		return false;
	events_post(events, record);
	return true;
}

static bool take_notices(struct watch *watch)
{
	struct queues *queues = CONTAINER_OF(watch, struct queues, notices);
	struct job *job = queues->asking ? NULL : queues->stage.job;
	bool posted = false;

	for (struct span record; job && job_next(job, &record) == RECORD_READY;)
		posted |= post_update(record, queues->events);
	return posted;
}

void queues_start(struct queues *queues)
{
	struct stage *stage = &queues->stage;

	reactor_remove(&queues->notices);
	stage_dismiss(stage); /* a server keeps one while it is idle */
	stage_init(stage, &queues->halt->host, "queue stage",
		   settings_text(queues->settings, SET_QUEUE_CMD));
	if (!stage->name) {
		stage_init_toolkit(stage, &queues->halt->host, "queue stage", "pi-queue", true);
		list_add_words(&stage->argv, WORDS("serve", "--notify"));
	}
	stage->take_notice = post_update;
	stage->notice_context = queues->events;
	stage_warm_up(stage);
	queues->notices = (struct watch){ .paused = true, .flush = take_notices };
	reactor_add(&queues->notices);
}

static json_t *ask_new(struct queues *queues, json_t *request)
{
	struct buf error = { 0 };

	queues->asking = true;
	json_t *reply = stage_ask_new(&queues->stage, request, &error);
	queues->asking = false;
	if (!reply)
		halt_fail(queues->halt, &error);
	return reply;
}

/* Only what is on disk in the session may leave the queue. */
static void acknowledge(struct queues *queues, json_t *ids)
{
	if (ids && transcript_sync(queues->transcript))
		json_decref(ask_new(queues, json_pack("{s:s, s:O}", "type", "ack", "ids", ids)));
}

static const char *fault_of(const json_t *reply)
{
	const json_t *messages = json_object_get(reply, "messages");
	const json_t *ids = json_object_get(reply, "ids");

	if (json_object_size(reply) && !json_is_array(messages))
		return "expected {\"type\":\"messages\",\"messages\":[...]}";
	if (json_is_array(ids) && json_array_size(ids) != json_array_size(messages))
		return "\"ids\" needs one id for each message";
	for (size_t i = 0; i < json_array_size(messages); i++) {
		const json_t *message = json_array_get(messages, i);

		if (json_member_is(message, "role", "system"))
			return "the system prompt is a setting, not a message; use --system-prompt";
		if (message_fault(message))
			return message_fault(message);
	}
	return NULL;
}

static bool is_news(const struct queues *queues, const struct delivery *delivery, size_t index)
{
	return !delivery->ids || !session_has_queue_id(&queues->transcript->session,
						       json_array_get(delivery->ids, index));
}

static void take_once(struct queues *queues, enum queue queue, struct delivery *delivery)
{
	const char *mode = settings_text(
		queues->settings, queue == QUEUE_STEER ? SET_STEERING_MODE : SET_FOLLOW_UP_MODE);
	json_t *reply =
		ask_new(queues, json_pack("{s:s, s:s, s:s}", "type", "take", "queue",
					  queue == QUEUE_STEER ? SPOOL_STEER : SPOOL_FOLLOW_UP,
					  "mode", mode));
	json_t *messages = json_object_get(reply, "messages");
	json_t *ids = json_object_get(reply, "ids");
	struct buf error = { 0 };

	if (fault_of(reply)) {
		buf_printf(&error, "the queue stage (%s) gave a wrong reply: %s",
			   queues->stage.command, fault_of(reply));
		halt_fail(queues->halt, &error);
	} else if (json_array_size(messages)) {
		*delivery = (struct delivery){ queue, json_incref(messages),
					       json_is_array(ids) ? json_incref(ids) : NULL };
	}
	json_decref(reply);
}

bool queues_take(struct queues *queues, enum queue queue, struct delivery *delivery)
{
	json_t *skipped = NULL;
	bool found = false;

	while (!found && !halt_is_stopping(queues->halt)) {
		take_once(queues, queue, delivery);
		for (size_t i = 0; i < json_array_size(delivery->messages); i++)
			found |= is_news(queues, delivery, i);
		if (found)
			break;
		/* Delivered before a crash, but not acknowledged. A stage that offers the same
		 * again has nothing more. */
		bool exhausted = !delivery->messages || json_equal(skipped, delivery->ids);
		if (!exhausted)
			acknowledge(queues, delivery->ids);
		json_decref(skipped);
		skipped = json_incref(delivery->ids);
		delivery_release(delivery);
		if (exhausted)
			break;
	}
	json_decref(skipped);
	return found;
}

bool queues_take_next(struct queues *queues, struct delivery *delivery)
{
	return queues_take(queues, QUEUE_STEER, delivery) ||
	       queues_take(queues, QUEUE_FOLLOW_UP, delivery);
}

bool queues_take_last(struct queues *queues, struct delivery *delivery)
{
	const struct session_dir *dir = queues->transcript->dir;

	presence_stop_taking(dir);
	bool found = spool_count_messages(dir) > 0 && queues_take_next(queues, delivery);
	if (found)
		presence_resume_taking(dir);
	return found;
}

void queues_deliver(struct queues *queues, struct delivery *delivery)
{
	for (size_t i = 0; i < json_array_size(delivery->messages); i++) {
		const json_t *id = json_array_get(delivery->ids, i);
		struct buf error = { 0 };

		if (!is_news(queues, delivery, i))
			continue;
		if (!prompter_expand_message(queues->prompter,
					     json_array_get(delivery->messages, i), &error))
			halt_fail(queues->halt, &error);
		queues->delivered++;
		/* An older replacement of the transcript must not wipe this message. */
		transcript_take_changes(queues->transcript,
					queues->stage.own_path ? json_string_value(id) : NULL);
		transcript_add(queues->transcript, json_array_get(delivery->messages, i), id,
			       false);
	}
	acknowledge(queues, delivery->ids);
	delivery_release(delivery);
	take_notices(&queues->notices);
	events_emit_posted(queues->events);
}

void queues_dismiss(struct queues *queues)
{
	if (queues->stage.name) /* without a stage, we never had the session */
		presence_stop_taking(queues->transcript->dir);
	reactor_remove(&queues->notices);
	stage_dismiss(&queues->stage);
}

void delivery_release(struct delivery *delivery)
{
	json_decref(delivery->messages);
	json_decref(delivery->ids);
	*delivery = (struct delivery){ 0 };
}
