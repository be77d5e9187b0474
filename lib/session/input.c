#include "session/input.h"

#include <errno.h>
#include <poll.h>

#include "base/text_file.h"
#include "base/utf8.h"
#include "message/message.h"

static void add_stored(struct message_input *input)
{
	struct session *session = &input->stored;

	if (!session->entry_count)
		return;
	session_build_transcript(session);
	for (size_t position = 0; position < session->length; position++, input->count++) {
		json_add_new(&input->lines, session_message(session, position));
		buf_add_char(&input->lines, '\n');
	}
	session_close(session);
}

/* The record itself, or the message in an event or an entry; NULL for any other record. */
static json_t *message_in(json_t *record)
{
	if (json_object_get(record, "role") || !json_object_get(record, "type"))
		return record;
	json_t *message = json_object_get(record, "message");
	/* pi's sessions and events hold its system prompt as messages, which we pass over. */
	bool counts = is_one_of(json_get_string(record, "type", ""),
				"message_end|message|done|context_message") &&
		      !json_member_is(message, "role", "system");
	return counts ? message : NULL;
}

static const char *fault_of(const json_t *message, struct span record)
{
	if (!record_can_be_wrapped(record))
		return "the message is too large or nests too deeply to be stored";
	if (json_member_is(message, "role", "system"))
		return "the system prompt is a setting, not a message; give it with "
		       "--system-prompt or 'pi-ctl set system-prompt'";
	return message_fault(message);
}

static void follow_run(struct message_input *input, const json_t *record)
{
	const char *type = json_get_string(record, "type", "");

	input->has_run |= !strcmp(type, "agent_start");
	if (is_one_of(type, "agent_start|context_message"))
		input->has_open_run = true;
	else if (is_one_of(type, "agent_end|agent_settled"))
		input->has_open_run = json_get_flag(record, "willRetry");
	if (!strcmp(type, "agent_settled"))
		input->status = (int)json_get_integer(record, "status", EXIT_OK);
}

/* Returns what is wrong with the record, or NULL. */
static const char *take_record(struct message_input *input, struct span text)
{
	json_t *record = json_parse(text, NULL), *message = message_in(record);
	const char *fault = message ? fault_of(message, text) : NULL;

	follow_run(input, record);
	if (!fault && !session_take_record(&input->stored, text)) {
		add_stored(input);
		if (message) {
			json_add(&input->lines, message);
			buf_add_char(&input->lines, '\n');
			input->count++;
		}
	}
	json_decref(record);
	return fault;
}

static void warn_if_repaired(struct message_input *input, const struct record_reader *reader,
			     struct span record)
{
	if (input->has_warned || record.data != reader->repaired.data ||
	    !span_find(record, span_of(UTF8_REPLACEMENT)))
		return;
	complain(TEXT_FILE_NOT_UTF8, input->source, reader->line);
	input->has_warned = true;
}

static bool is_within_limits(const struct message_input *input, struct buf *error)
{
	if (input->count + (size_t)input->stored.totals[TOTAL_MESSAGES] > INPUT_COUNT_MAX ||
	    input->stored.entry_count > 4 * (size_t)INPUT_COUNT_MAX)
		buf_printf(error, "%s is over the limit of %d messages", input->source,
			   INPUT_COUNT_MAX);
	else if ((input->lines.len + input->stored.text.len) >> 20 >= INPUT_KEPT_MAX_MIB)
		buf_printf(error, "%s is over the limit of %d MiB of messages", input->source,
			   INPUT_KEPT_MAX_MIB);
	else if (input->stream_size >> 20 >= INPUT_STREAM_MAX_MIB)
		buf_printf(error, "%s is over the limit of %d MiB", input->source,
			   INPUT_STREAM_MAX_MIB);
	else
		return true;
	buf_add_text(error,
		     "; send less, such as what 'pi-ctl messages' prints after a compaction");
	return false;
}

bool message_input_take(struct message_input *input, struct record_reader *reader,
			struct buf *error)
{
	enum record_status status;
	struct span record;

	while ((status = record_next(reader, &record)) == RECORD_READY) {
		const char *fault = take_record(input, record);

		if (fault) {
			buf_printf(error, "%s, line %zu: %s", input->source, reader->line, fault);
			return false;
		}
		warn_if_repaired(input, reader, record);
		input->stream_size += record.len;
		if (!is_within_limits(input, error))
			return false;
	}
	if (status == RECORD_BAD) {
		text_file_check_encoding(input->source, buf_span(&reader->input));
		buf_printf(error, "%s, %s", input->source, reader->error);
	}
	if (status == RECORD_END)
		add_stored(input);
	return status != RECORD_BAD;
}

bool message_input_read(struct message_input *input, int fd, struct buf *error)
{
	struct record_reader reader = { 0 };
	bool is_good = true;

	while (is_good && !reader.ended) {
		is_good = record_fill(&reader, fd) >= 0 || file_can_retry(fd, POLLIN);
		if (!is_good)
			buf_printf(error, "cannot read %s: %s", input->source, strerror(errno));
		is_good = is_good && message_input_take(input, &reader, error);
	}
	record_reader_release(&reader);
	return is_good;
}

bool message_input_add_text(struct message_input *input, struct span text, struct buf *error)
{
	struct record_reader reader = { .ended = true };

	buf_add(&reader.input, text);
	bool is_good = message_input_take(input, &reader, error);
	record_reader_release(&reader);
	return is_good;
}

json_t *message_input_array(const struct message_input *input)
{
	json_t *messages = json_array();

	for (struct span rest = buf_span(&input->lines), line; span_next_line(&rest, &line);)
		json_array_append_new(messages, json_parse(line, NULL));
	return messages;
}

void message_input_release(struct message_input *input)
{
	buf_release(&input->lines);
	session_close(&input->stored);
}
