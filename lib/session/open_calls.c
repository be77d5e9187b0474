#include "session/open_calls.h"

#include "message/message.h"

#define UNKNOWN_OUTCOME                                                                            \
	"The agent was stopped before this call's result was recorded, so its outcome is "         \
	"unknown: it may have run in full, in part or not at all. It was not run again. "          \
	"Check its effects before you repeat it."
#define NEVER_STARTED                                                                              \
	"The agent was stopped before this call was allowed to start, so it did not run."

static json_t *read_entry(const struct session *session, size_t index)
{
	struct buf line = { 0 };
	json_t *entry = session_read_line(session, &session->entries[index], &line) == 0
				? json_parse(buf_span(&line), NULL)
				: NULL;

	buf_release(&line);
	return entry;
}

/* The last reply, if it is good and no user has spoken since. Fills the set `answered`. */
static size_t find_reply(const struct session *session, json_t *answered)
{
	for (size_t position = session->length; position--;) {
		const struct entry *entry = session_at(session, position);

		if (entry->role == ROLE_ASSISTANT || entry->role == ROLE_USER)
			return entry->role == ROLE_ASSISTANT && !entry->failed ? position
									       : NO_ENTRY;
		json_t *message = session_message(session, position);
		json_object_set_new(answered, json_get_string(message, "toolCallId", ""),
				    json_null());
		json_decref(message);
	}
	return NO_ENTRY;
}

/* The latest note of each call, by id. Only notes after the reply count, as ids may come again. */
static json_t *read_notes(const struct session *session, size_t reply)
{
	json_t *notes = json_object();

	for (size_t at = session->entry_count - 1; at != NO_ENTRY && at > reply;
	     at = session->entries[at].parent) {
		json_t *entry = session->entries[at].role ? NULL : read_entry(session, at);

		if (json_member_is(entry, "customType", "pi-toolkit.calls"))
			json_object_update_missing(notes, json_object_get(entry, "data"));
		json_decref(entry);
	}
	return notes;
}

static void add_open_calls(const struct session *session, size_t reply_index, const json_t *reply,
			   const json_t *answered, json_t *open)
{
	json_t *entry = read_entry(session, reply_index);
	json_t *notes = read_notes(session, reply_index);
	size_t index;
	json_t *block;

	json_array_foreach (json_object_get(reply, "content"), index, block) {
		const char *id = json_get_string(block, "id", "");

		if (!json_member_is(block, "type", "toolCall") || json_object_get(answered, id))
			continue;
		json_t *call = json_pack("{s:O, s:s*}", "call", block, "state",
					 json_get_flag(entry, "held") ? NULL : CALL_STARTED);
		json_object_update(call, json_object_get(notes, id));
		json_array_append_new(open, call);
	}
	json_decref(notes);
	json_decref(entry);
}

json_t *session_open_calls(const struct session *session, json_t **reply)
{
	json_t *answered = json_object(), *open = json_array();
	size_t position = find_reply(session, answered);
	json_t *message = position == NO_ENTRY ? NULL : session_message(session, position);

	if (message)
		add_open_calls(session, session->transcript[position], message, answered, open);
	if (reply)
		*reply = json_array_size(open) ? json_incref(message) : NULL;
	json_decref(message);
	json_decref(answered);
	return open;
}

int session_note_calls_new(struct session *session, json_t *states, struct buf *error)
{
	return session_add_note_new(session, "calls", states, error);
}

static int close_call(struct session *session, const json_t *open, struct buf *error)
{
	const char *why =
		json_member_is(open, "state", CALL_STARTED) ? UNKNOWN_OUTCOME : NEVER_STARTED;
	json_t *result = json_pack("{s:o}", "content", message_text_content(span_of(why)));
	struct buf text = { 0 };

	json_add_new(&text, message_tool_result(json_object_get(open, "call"), result, true));
	int outcome = session_add_message(session, buf_span(&text), NULL, error);
	json_decref(result);
	buf_release(&text);
	return outcome;
}

int session_close_open_calls(struct session *session, struct buf *error)
{
	json_t *open = session_open_calls(session, NULL);
	int result = 0;

	for (size_t i = 0; result == 0 && i < json_array_size(open); i++)
		result = close_call(session, json_array_get(open, i), error);
	json_decref(open);
	return result;
}
