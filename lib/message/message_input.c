#include "message/message_input.h"

#include "message/message.h"
#include "proc/record.h"

/* Returns what is wrong with the record, or NULL. */
static const char *take(json_t *messages, struct span text)
{
	json_t *record = json_parse(text, NULL);
	json_t *message = record;
	const char *fault = NULL;

	if (!json_object_get(record, "role") && json_object_get(record, "type")) {
		bool has_message = json_member_is(record, "type", "message_end") ||
				   json_member_is(record, "type", "message") ||
				   json_member_is(record, "type", "done");
		message = has_message ? json_object_get(record, "message") : NULL;
	}
	/* pi's sessions and events hold its system prompt as messages, which we pass over. */
	if (json_member_is(record, "role", "system"))
		fault = "the system prompt is a setting, not a message; give it with "
			"--system-prompt or 'pi-ctl set system-prompt'";
	else if (message && !json_member_is(message, "role", "system") &&
		 !(fault = message_fault(message)))
		json_array_append(messages, message);
	if (message && !record_can_be_wrapped(text))
		fault = "the message is too large or nests too deeply to be stored";
	json_decref(record);
	return fault;
}

json_t *message_input_parse(struct buf *text, struct buf *error)
{
	struct record_reader reader = { .input = *text, .ended = true };
	json_t *messages = json_array();
	struct span record;

	*text = (struct buf){ 0 };
	for (enum record_status status;
	     messages && (status = record_next(&reader, &record)) != RECORD_END;) {
		const char *fault = status == RECORD_BAD ? NULL : take(messages, record);

		if (status == RECORD_BAD)
			buf_add_text(error, reader.error);
		else if (fault)
			buf_printf(error, "line %zu: %s", reader.line, fault);
		else
			continue;
		json_decref(messages);
		messages = NULL;
	}
	record_reader_release(&reader);
	return messages;
}
