#include "run/queues.h"

#include <unistd.h>

#include "message/message.h"
#include "session/presence.h"
#include "session/spool.h"
#include "json/scan.h"

enum { RESTART_MS = 1000, POLL_MS = 1000 };

static const char *name_of(enum queue queue)
{
	return queue == QUEUE_STEER ? SPOOL_STEER : SPOOL_FOLLOW_UP;
}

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
	bool posted = false;

	for (size_t i = 0; i < queues->stage_count && !queues->asking; i++) {
		struct job *job = queues->stages[i].job;

		for (struct span record; job && job_next(job, &record) == RECORD_READY;)
			posted |= post_update(record, queues);
		/* A killed stage is started again now, as writers to its pipes would block. */
		if (job && job->signalled && !watch->alarm && !halt_is_stopping(queues->halt)) {
			watch->alarm = clock_monotonic_ms() + RESTART_MS;
			stage_warm_up(&queues->stages[i]);
			posted = true;
		}
	}
	return posted;
}

/* A NULL command stands for pi-queue. */
static void add_stage(struct queues *queues, const char *command)
{
	struct stage *stage = &queues->stages[queues->stage_count];

	queues->gives_ids[queues->stage_count++] = !command;
	if (command) {
		stage_init(stage, &queues->halt->host, "queue stage", command);
		session_dir_mark_unread(queues->transcript->dir);
	} else {
		stage_init_toolkit(stage, &queues->halt->host, "queue stage", "pi-queue", true);
		list_add_words(&stage->argv, WORDS("serve", "--notify"));
	}
	stage->take_notice = post_update;
	stage->notice_context = queues;
	stage_warm_up(stage);
}

void queues_start(struct queues *queues)
{
	queues_dismiss(queues);
	add_stage(queues, settings_text(queues->settings, SET_QUEUE_CMD));
	queues->notices = (struct watch){ .paused = true, .flush = take_notices };
	reactor_add(&queues->notices);
}

static json_t *ask_new(struct queues *queues, struct stage *stage, json_t *request)
{
	struct buf error = { 0 };

	queues->asking = true;
	json_t *reply = stage_ask_new(stage, request, &error);
	queues->asking = false;
	if (!reply)
		halt_fail(queues->halt, &error);
	else if (stage->is_users && queues->stage_count == 1 &&
		 faccessat(queues->transcript->dir->fd, DIR_UNREAD, F_OK, 0) == 0)
		add_stage(queues, NULL);
	return reply;
}

/* Only what is on disk in the session may leave the queue. */
static void acknowledge(struct queues *queues, const struct delivery *delivery)
{
	if (delivery->ids && transcript_sync(queues->transcript))
		json_decref(ask_new(queues, delivery->stage,
				    json_pack("{s:s, s:O}", "type", "ack", "ids", delivery->ids)));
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

static bool has_news(const struct queues *queues, const struct delivery *delivery)
{
	for (size_t i = 0; i < json_array_size(delivery->messages); i++)
		if (is_news(queues, delivery, i))
			return true;
	return false;
}

/* Asks one stage. A NULL mode is the one that the settings give. */
static struct delivery take_from(struct queues *queues, size_t index, enum queue queue,
				 const char *mode)
{
	struct stage *stage = &queues->stages[index];
	struct delivery delivery = { 0 };

	if (!mode)
		mode = settings_text(queues->settings,
				     queue == QUEUE_STEER ? SET_STEERING_MODE : SET_FOLLOW_UP_MODE);
	json_t *reply = ask_new(queues, stage,
				json_pack("{s:s, s:s, s:s}", "type", "take", "queue",
					  name_of(queue), "mode", mode));
	json_t *messages = json_object_get(reply, "messages");
	json_t *ids = json_object_get(reply, "ids");
	struct buf error = { 0 };

	queues->gives_ids[index] |= json_is_array(ids);
	if (fault_of(reply)) {
		buf_printf(&error, "the queue stage (%s) gave a wrong reply: %s", stage->command,
			   fault_of(reply));
		halt_fail(queues->halt, &error);
	} else if (json_array_size(messages)) {
		delivery = (struct delivery){ queue, json_incref(messages),
					      json_is_array(ids) ? json_incref(ids) : NULL, stage };
	}
	json_decref(reply);
	return delivery;
}

/* Passes over what was delivered before a crash, but not acknowledged. */
static struct delivery take_news_from(struct queues *queues, size_t index, enum queue queue)
{
	struct delivery delivery = take_from(queues, index, queue, NULL);

	while (delivery.messages && !has_news(queues, &delivery)) {
		struct delivery old = delivery;

		acknowledge(queues, &old);
		delivery = take_from(queues, index, queue, NULL);
		/* A stage that offers the same again has nothing more. */
		if (json_equal(old.ids, delivery.ids))
			delivery_release(&delivery);
		delivery_release(&old);
	}
	return delivery;
}

/* With `only_to_look`, a stage without ids is not asked, as it would give its message away. */
static bool take(struct queues *queues, enum queue queue, bool only_to_look,
		 struct delivery *delivery)
{
	if (halt_is_stopping(queues->halt))
		return false;
	*delivery = queues->put_back[queue];
	queues->put_back[queue] = (struct delivery){ 0 };
	for (size_t i = 0; i < queues->stage_count && !delivery->messages; i++)
		if (queues->gives_ids[i] || !only_to_look)
			*delivery = take_news_from(queues, i, queue);
	return delivery->messages != NULL;
}

bool queues_take(struct queues *queues, enum queue queue, struct delivery *delivery)
{
	return take(queues, queue, false, delivery);
}

bool queues_take_next(struct queues *queues, struct delivery *delivery)
{
	return take(queues, QUEUE_STEER, false, delivery) ||
	       take(queues, QUEUE_FOLLOW_UP, false, delivery);
}

static bool look_at_next(struct queues *queues, struct delivery *delivery)
{
	return take(queues, QUEUE_STEER, true, delivery) ||
	       take(queues, QUEUE_FOLLOW_UP, true, delivery);
}

void queues_put_back(struct queues *queues, struct delivery *delivery)
{
	struct delivery *earlier = &queues->put_back[delivery->queue];

	if (delivery->queue && !delivery->ids && !earlier->messages) {
		*earlier = *delivery;
		*delivery = (struct delivery){ 0 };
	}
	if (!delivery->ids)
		json_array_extend(earlier->messages, delivery->messages);
	delivery_release(delivery);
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
	struct delivery delivery = { 0 };
	bool is_needed = background_is_due(queues->background) ||
			 (!queues->budget_of_exchange && look_at_next(queues, &delivery));

	queues_put_back(queues, &delivery);
	return is_needed;
}

json_t *queues_list(struct queues *queues)
{
	json_t *all = json_array();

	for (enum queue queue = QUEUE_STEER; queue < QUEUE_COUNT; queue++) {
		for (size_t i = 0; i < queues->stage_count; i++) {
			if (!queues->gives_ids[i] && queues->put_back[queue].messages)
				continue;
			struct delivery delivery =
				take_from(queues, i, queue, queues->gives_ids[i] ? "all" : NULL);

			json_array_extend(all, delivery.ids);
			queues_put_back(queues, &delivery);
		}
		json_array_extend(all, queues->put_back[queue].messages);
	}
	return all;
}

bool queues_take_or_close(struct queues *queues, struct delivery *delivery)
{
	presence_stop_taking(queues->transcript->dir);
	bool found = look_at_next(queues, delivery);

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
	acknowledge(queues, delivery);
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
	while (queues->stage_count)
		stage_dismiss(&queues->stages[--queues->stage_count]);
}

void queues_close(struct queues *queues)
{
	for (enum queue queue = QUEUE_STEER; queue < QUEUE_COUNT; queue++) {
		struct delivery *taken = &queues->put_back[queue];
		struct buf lines = { 0 };

		if (taken->stage)
			message_add_lines_new(&lines, json_incref(taken->messages));
		if (lines.len &&
		    !spool_add(queues->transcript->dir, name_of(queue), buf_span(&lines)))
			complain("cannot keep this message from the queue stage: %s", lines.data);
		buf_release(&lines);
		delivery_release(taken);
	}
}

void delivery_release(struct delivery *delivery)
{
	json_decref(delivery->messages);
	json_decref(delivery->ids);
	*delivery = (struct delivery){ 0 };
}
