#include "run/transcript.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "session/changes.h"
#include "session/open_calls.h"

/* After one failed append there are no more, or the stored history would have a hole. */
static void stop_storing(struct transcript *transcript, struct buf *error)
{
	transcript->unstored = true;
	complain("%s", error->data);
	halt_fail(transcript->halt, error);
}

void transcript_add(struct transcript *transcript, json_t *message, const json_t *queue_id,
		    bool started)
{
	struct session *session = &transcript->session;
	struct buf text = { 0 }, error = { 0 };

	json_add(&text, message);
	if (json_member_is(message, "role", "assistant"))
		output_set_answer(&transcript->events->output, message);
	if (!transcript->unstored &&
	    !session_add_message(session, buf_span(&text), queue_id, &error))
		stop_storing(transcript, &error);
	if (transcript->unstored)
		session_add_unstored(session, buf_span(&text));
	transcript->new_entries = xgrow(transcript->new_entries, transcript->new_count,
					sizeof(*transcript->new_entries));
	transcript->new_entries[transcript->new_count++] = session->entry_count - 1;

	if (!started)
		events_wrap(transcript->events,
			    "{\"type\":\"message_start\",\"message\":", buf_span(&text));
	events_wrap(transcript->events, "{\"type\":\"message_end\",\"message\":", buf_span(&text));
	buf_release(&text);
}

void transcript_note_calls_new(struct transcript *transcript, json_t *states)
{
	struct buf error = { 0 };

	if (transcript->unstored || !json_object_size(states))
		json_decref(states);
	else if (!open_calls_note_new(&transcript->session, states, &error))
		stop_storing(transcript, &error);
}

void transcript_settle_new(struct transcript *transcript, json_t *outcome)
{
	struct buf error = { 0 };

	if (transcript->unstored || !transcript->session.is_awaited || !transcript->new_count)
		json_decref(outcome);
	else if (!session_add_note_new(&transcript->session, SESSION_SETTLED, outcome, &error))
		stop_storing(transcript, &error);
}

bool transcript_sync(struct transcript *transcript)
{
	struct buf error = { 0 };

	if (transcript->unstored)
		return false;
	if (transcript->synced_size != transcript->session.size &&
	    !session_sync(&transcript->session, &error)) {
		halt_fail(transcript->halt, &error);
		return false;
	}
	transcript->synced_size = transcript->session.size;
	return true;
}

void transcript_take_changes(struct transcript *transcript, const char *before)
{
	struct buf error = { 0 };

	if (!transcript->changes_spooled || transcript->unstored)
		return;
	transcript->changes_spooled = before != NULL;
	if (!session_apply_changes(&transcript->session, transcript->dir, before, &error))
		halt_fail(transcript->halt, &error);
}

const struct entry *transcript_last(const struct transcript *transcript)
{
	const struct session *session = &transcript->session;

	return session->length ? session_at(session, session->length - 1) : NULL;
}

void transcript_drop_last(struct transcript *transcript)
{
	struct session *session = &transcript->session;
	const struct entry *last = transcript_last(transcript);
	struct buf error = { 0 };
	/* A branch would take with it what was stored since, such as a summary. */
	bool is_newest = last == &session->entries[session->entry_count - 1];

	if (!(is_newest ? session_branch(session, last->parent, "retry", NULL, &error)
			: session_omit(session, last, &error)))
		halt_fail(transcript->halt, &error);
}

void transcript_emit_start(struct transcript *transcript)
{
	if (transcript->in_agent_run)
		return;
	transcript->in_agent_run = true;
	transcript->new_count = 0;
	events_emit(transcript->events, span_of("{\"type\":\"agent_start\"}"));
}

/* The messages go from the file to the events one by one, so they are never all in memory. */
void transcript_emit_end(struct transcript *transcript, bool will_retry)
{
	const struct entry *entries = transcript->session.entries;
	struct buf message = { 0 };
	size_t size = 128;
	bool omitted;

	transcript->in_agent_run = false;
	for (size_t i = 0; i < transcript->new_count; i++)
		size += entries[transcript->new_entries[i]].message_len + 1;
	omitted = size > RECORD_SIZE_MAX;

	events_write(transcript->events, span_of("{\"type\":\"agent_end\",\"messages\":["));
	for (size_t i = 0; i < transcript->new_count && !omitted; i++) {
		buf_add_text(&message, i ? "," : "");
		omitted = !session_read_message(&transcript->session,
						&entries[transcript->new_entries[i]], &message);
		if (!omitted)
			events_write(transcript->events, buf_span(&message));
		buf_set_len(&message, 0);
	}
	buf_printf(&message, "],%s\"willRetry\":%s}", omitted ? "\"messagesOmitted\":true," : "",
		   will_retry ? "true" : "false");
	events_emit(transcript->events, buf_span(&message));
	buf_release(&message);
}

void transcript_close(struct transcript *transcript)
{
	session_close(&transcript->session);
	free(transcript->new_entries);
	*transcript = (struct transcript){ .halt = transcript->halt,
					   .events = transcript->events,
					   .dir = transcript->dir };
}
