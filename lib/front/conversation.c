/* What every front end asks of a session, or tells it. */
#include "agent/approval.h"
#include "base/utf8.h"
#include "front/front.h"
#include "message/message.h"
#include "message/usage.h"

json_t *front_history(struct front *front, struct buf *error)
{
	json_t *entries = front_ask(front, WORDS("pi-ctl", "entries"), error);
	json_t *messages = entries ? json_array() : NULL;
	const json_t *wanted = NULL; /* the parent of the entry that was taken last */

	for (size_t i = json_array_size(entries); i--;) {
		const json_t *entry = json_array_get(entries, i);

		if (wanted && !json_equal(wanted, json_object_get(entry, "id")))
			continue;
		wanted = json_object_get(entry, "parentId");
		json_array_insert(messages, 0, json_object_get(entry, "message"));
	}
	json_decref(entries);
	return messages;
}

void front_forget_waiting(struct front *front)
{
	json_decref(front->waiting);
	front->waiting = NULL;
}

bool front_find_waiting(struct front *front)
{
	static json_int_t questions;

	front_forget_waiting(front);
	front->waiting = front_ask_one(front, WORDS("pi-ctl", "pending"), NULL);
	front->waiting_id = ++questions;
	return front->waiting;
}

void front_describe_waiting(const struct front *front, struct buf *out)
{
	const json_t *call = front->waiting, *arguments = json_object_get(call, "args");

	approval_add_preview(out, json_get_string(call, "toolName", ""), arguments,
			     json_get_string(arguments, "path", NULL));
	utf8_add_printable(out, json_span(json_object_get(call, "reason")));
}

bool front_decide(struct front *front, bool approves, const char *reason, struct buf *error)
{
	const char *id = json_get_string(front->waiting, "toolCallId", "");
	json_t *calls = front_ask(front, WORDS("pi-ctl", "pending"), NULL);
	bool still_waits = false;

	for (size_t i = 0; i < json_array_size(calls); i++)
		still_waits |= json_equal(json_array_get(calls, i), front->waiting);
	json_decref(calls);
	if (!still_waits)
		buf_add_text(error, "That call was decided elsewhere.");
	return still_waits &&
	       front_tell_new(front,
			      approves ? WORDS("pi-ctl", "approve", "--", id)
				       : WORDS("pi-ctl", "deny", "--reason", reason, "--", id),
			      NULL, error);
}

bool front_push(struct front *front, json_t *message, bool follow_up, struct buf *error)
{
	const char *queue = follow_up ? "--follow-up" : NULL;

	return front_tell_new(front, WORDS("pi-queue", "push", "--json", "--quiet", queue),
			      json_incref(message), error);
}

json_t *front_describe_queues(struct front *front, struct buf *error)
{
	json_t *items = front_ask(front, WORDS("pi-queue", "list"), error);
	json_t *update = json_pack("{s:s}", "type", "queue_update");

	json_object_update_new(update, message_describe_queues(items));
	json_decref(items);
	return update;
}

bool front_set(struct front *front, enum setting_id id, const char *value, struct buf *error)
{
	const char *name = setting_table[id].name;

	if (!front_tell_new(front, WORDS("pi-ctl", "set", "--", name, value), NULL, error))
		return false;
	settings_put(&front->flags, id, NULL, NULL);
	client_set(&front->client, name, NULL);
	front_refresh(front, NULL);
	return true;
}

json_t *meter_read(struct meter *meter, struct front *front, const json_t *model, struct buf *error)
{
	json_t *stats = front_ask_one(front, WORDS("pi-ctl", "stats"), error);
	double given = settings_real(&front->setup.settings, SET_CONTEXT_WINDOW);

	meter->tokens = json_number_value(json_object_get(stats, "contextTokens"));
	meter->window =
		given > 0 ? given : json_number_value(json_object_get(model, "contextWindow"));
	meter->cost = json_number_value(json_object_get(stats, "cost"));
	return stats;
}

void meter_count(struct meter *meter, const json_t *usage, bool is_reply)
{
	if (is_reply && usage_tokens(usage) > 0)
		meter->tokens = usage_tokens(usage);
	meter->cost += usage_cost(usage);
}
