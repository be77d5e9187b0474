#include "session/upkeep.h"

#include <errno.h>

#include "message/message.h"
#include "session/spool.h"

#define UNKNOWN_OUTCOME                                                                            \
	"The agent was stopped before this call's result was recorded, so its outcome is "         \
	"unknown: it may have run in full, in part or not at all. It was not run again. "          \
	"Check its effects before you repeat it."

static int close_call(struct session *session, const json_t *call, struct buf *error)
{
	struct buf text = { 0 };
	json_t *result =
		json_pack("{s:o}", "content", message_text_content(span_of(UNKNOWN_OUTCOME)));

	json_add_new(&text, message_tool_result(call, result, true));
	int outcome = session_add_message(session, buf_span(&text), NULL, error);
	json_decref(result);
	buf_release(&text);
	return outcome;
}

int session_close_open_calls(struct session *session, struct buf *error)
{
	json_t *answered = json_object();
	json_t *reply = NULL;
	int result = 0;
	size_t index;
	json_t *block;

	for (size_t position = session->length; position--;) {
		const struct entry *entry = session_at(session, position);

		if (entry->role == ROLE_ASSISTANT && !entry->failed)
			reply = session_message(session, position);
		if (entry->role == ROLE_ASSISTANT || entry->role == ROLE_USER)
			break;
		json_t *message = session_message(session, position);
		json_object_set_new(answered, json_get_string(message, "toolCallId", ""),
				    json_null());
		json_decref(message);
	}
	json_array_foreach (json_object_get(reply, "content"), index, block)
		if (result == 0 && json_member_is(block, "type", "toolCall") &&
		    !json_object_get(answered, json_get_string(block, "id", "")))
			result = close_call(session, block, error);
	json_decref(reply);
	json_decref(answered);
	return result;
}

/* Every step has an id of its own, so a change that a crash cut short resumes where it stopped. */
static int apply(struct session *session, const json_t *name, struct span messages,
		 struct buf *error)
{
	struct span message;
	int result = 0;

	if (!strcmp(spool_kind(json_string_value(name)), SPOOL_REPLACE) &&
	    !session_has_queue_id(session, name))
		result = session_branch(session, NO_ENTRY, "replace", name, error);
	for (size_t step = 1; result == 0 && span_next_line(&messages, &message); step++) {
		json_t *id = json_textf("%s.%zu", json_string_value(name), step);
		if (!session_has_queue_id(session, id))
			result = session_add_message(session, message, id, error);
		json_decref(id);
	}
	return result < 0 || session->fd < 0 ? result : session_sync(session, error);
}

int session_apply_changes(struct session *session, const struct session_dir *dir, struct buf *error)
{
	json_t *names = spool_list(dir, SPOOL_APPEND "|" SPOOL_REPLACE);
	struct buf messages = { 0 };
	int result = names ? 0 : -1;

	if (!names)
		buf_printf(error, "cannot read %s.d/spool: %s", session->path, strerror(errno));
	for (size_t i = 0; result == 0 && i < json_array_size(names); i++) {
		const json_t *name = json_array_get(names, i);

		buf_clear(&messages);
		if ((result = spool_read(dir, json_string_value(name), &messages)) < 0)
			buf_printf(error, "cannot read %s.d/spool/%s: %s", session->path,
				   json_string_value(name), strerror(errno));
		else if ((result = apply(session, name, buf_span(&messages), error)) == 0)
			spool_remove(dir, json_string_value(name));
	}
	buf_release(&messages);
	json_decref(names);
	return result;
}
