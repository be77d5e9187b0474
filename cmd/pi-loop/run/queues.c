#include "run/queues.h"

#include "message/message.h"
#include "session/presence.h"
#include "session/spool.h"
#include "json/scan.h"

enum { RESTART_MS = 1000, POLL_MS = 1000 };

static bool post_update(struct span record, void *context)
{
	struct queues *queues = context;

	if (!scan_string_is(scan_member(record, "type"), "queue_update"))
		return false;
	events_post(queues->events, record);
	queues->was_notified = true;
	return true;
}

static bool take_notices(struct watch *watch)
{
	struct queues *queues = CONTAINER_OF(watch, struct queues, notices);
	struct job *job = queues->asking ? NULL : queues->stage.job;
	bool posted = false;

	for (struct span record; job && job_next(job, &record) == RECORD_READY;)
		posted |= post_update(record, queues);
	/* A killed stage is not left until the next request, as writers to its pipes would block.
	 */
	if (job && job->signalled && !watch->alarm && !halt_is_stopping(queues->halt)) {
		watch->alarm = clock_monotonic_ms() + RESTART_MS;
		stage_warm_up(&queues->stage);
		posted = true;
	}
	return posted;
}

void queues_start(struct queues *queues)
{
	struct stage *stage = &queues->stage;

	reactor_remove(&queues->notices);
	stage_dismiss(stage);
	queues->gives_ids = false;
	stage_init(stage, &queues->halt->host, "queue stage",
		   settings_text(queues->settings, SET_QUEUE_CMD));
	if (stage->name) {
		session_dir_mark_unread(queues->transcript->dir);
	} else {
		stage_init_toolkit(stage, &queues->halt->host, "queue stage", "pi-queue", true);
		list_add_words(&stage->argv, WORDS("serve", "--notify"));
	}
	stage->take_notice = post_update;
	stage->notice_context = queues;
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

/* A NULL mode is the one that the settings give. */
static void take_once(struct queues *queues, enum queue queue, const char *mode,
		      struct delivery *delivery)
{
	*delivery = queues->put_back[queue];
	queues->put_back[queue] = (struct delivery){ 0 };
	if (delivery->messages)
		return;
	if (!mode)
		mode = settings_text(queues->settings,
				     queue == QUEUE_STEER ? SET_STEERING_MODE : SET_FOLLOW_UP_MODE);
	json_t *reply =
		ask_new(queues, json_pack("{s:s, s:s, s:s}", "type", "take", "queue",
					  queue == QUEUE_STEER ? SPOOL_STEER : SPOOL_FOLLOW_UP,
					  "mode", mode));
	json_t *messages = json_object_get(reply, "messages");
	json_t *ids = json_object_get(reply, "ids");
	struct buf error = { 0 };

	queues->gives_ids |= json_is_array(ids);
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
		take_once(queues, queue, NULL, delivery);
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

void queues_put_back(struct queues *queues, struct delivery *delivery)
{
	if (delivery->queue && !delivery->ids)
		queues->put_back[delivery->queue] = *delivery;
	else
		delivery_release(delivery);
	*delivery = (struct delivery){ 0 };
}

bool queues_have_more(struct queues *queues)
{
	struct delivery delivery = { 0 };
	bool found = queues_take_next(queues, &delivery);

	queues_put_back(queues, &delivery);
	return found;
}

bool queues_need_this_budget(struct queues *queues)
{
	if (background_is_due(queues->background))
		return true;
	/* Asking a stage without ids would take the message away from it. */
	return !queues->budget_of_exchange && queues->gives_ids && queues_have_more(queues);
}

json_t *queues_list(struct queues *queues)
{
	json_t *all = json_array();
	struct delivery delivery;

	for (enum queue queue = QUEUE_STEER; queue < QUEUE_COUNT; queue++) {
		take_once(queues, queue, queues->gives_ids ? "all" : NULL, &delivery);
		json_array_extend(all, delivery.ids ? delivery.ids : delivery.messages);
		queues_put_back(queues, &delivery);
	}
	return all;
}

bool queues_take_or_close(struct queues *queues, struct delivery *delivery)
{
	presence_stop_taking(queues->transcript->dir);
	/* A stage without ids has no part in the promise of `pi-queue push`. */
	bool found = queues->gives_ids && queues_take_next(queues, delivery);
	if (found)
		presence_resume_taking(queues->transcript->dir);
	return found;
}

bool queues_take_last(struct queues *queues, struct delivery *delivery)
{
	struct background *background = queues->background;
	/* The mailbox tells of each new message, but a --queue-cmd need not. */
	bool is_polled = settings_count(queues->settings, SET_QUEUE_CMD);

	for (int64_t next_take = 0; !halt_is_stopping(queues->halt);) {
		if (background_has_news(background))
			return true;
		if (!background_has_jobs(background))
			return queues_take_or_close(queues, delivery);
		if (!queues->was_notified && clock_monotonic_ms() < next_take) {
			events_wait(queues->events, next_take);
			continue;
		}
		background_announce(background, true);
		queues->was_notified = false;
		if (queues_take_next(queues, delivery))
			return true;
		next_take = is_polled ? clock_monotonic_ms() + POLL_MS : NEVER;
	}
	return false;
}

bool queues_would_go_on(struct queues *queues)
{
	/* Where each exchange has its own budget, each also has its own end. */
	return background_is_due(queues->background) ||
	       (!queues->budget_of_exchange && queues_have_more(queues));
}

/* NULL unless the id is one of the mailbox, whose ids tell the order of arrival. */
static const char *mailbox_id(const json_t *id)
{
	const char *name = json_string_value(id);
	return name && is_one_of(spool_kind(name), SPOOL_QUEUES) ? name : NULL;
}

void queues_deliver(struct queues *queues, struct delivery *delivery)
{
	const struct entry *last = transcript_last(queues->transcript);
	bool begins_exchange = delivery->queue && last && last->role == ROLE_ASSISTANT;

	if (!begins_exchange)
		background_deliver(queues->background);
	if (begins_exchange && queues->budget_of_exchange)
		budget_start(queues->budget_of_exchange);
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
		transcript_take_changes(queues->transcript, mailbox_id(id));
		transcript_add(queues->transcript, json_array_get(delivery->messages, i), id,
			       false);
	}
	acknowledge(queues, delivery->ids);
	delivery_release(delivery);
	/* Only now, as a waiting sender tells by a message that follows a reply where its exchange
	 * ends. */
	if (begins_exchange)
		background_deliver(queues->background);
	take_notices(&queues->notices);
	events_emit_posted(queues->events);
}

void queues_dismiss(struct queues *queues)
{
	reactor_remove(&queues->notices);
	stage_dismiss(&queues->stage);
}

void delivery_release(struct delivery *delivery)
{
	json_decref(delivery->messages);
	json_decref(delivery->ids);
	*delivery = (struct delivery){ 0 };
}
