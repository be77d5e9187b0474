#include "session/open_calls.h"

#include "message/message.h"
#include "session/registry.h"

enum { NESTING_MAX = 8 };

#define LEFT_WAITING                                                                               \
	"The sub-agent had done part of its work and was waiting for approval, when the user "     \
	"went on without it."
#define UNKNOWN_OUTCOME                                                                            \
	"The agent was stopped before this call's result was recorded, so its outcome is "         \
	"unknown: it may have run in full, in part or not at all. It was not run again. "          \
	"Check its effects before you repeat it."
#define NEVER_STARTED                                                                              \
	"The agent was stopped before this call was allowed to start, so it did not run."
#define PASSED_OVER                                                                                \
	"This call was denied, and did not run: while it waited for approval, the user went on "   \
	"without it."

/* The position of the last reply, if it is good, has calls, and no user has spoken since. */
static size_t find_reply(const struct session *session)
{
	for (size_t position = session->length; position--;) {
		const struct entry *entry = session_at(session, position);

		if (entry->role == ROLE_ASSISTANT || entry->role == ROLE_USER)
			return entry->role == ROLE_ASSISTANT && entry->call_count && !entry->failed
				       ? position
				       : NO_ENTRY;
	}
	return NO_ENTRY;
}

/* A new array of the reply's calls that no later message answers. */
static json_t *unanswered(const struct session *session, size_t position, const json_t *reply)
{
	json_t *answered = json_object(), *blocks = message_calls(reply);

	while (++position < session->length) {
		json_t *message = session_message(session, position);

		json_object_set_new(answered, json_get_string(message, "toolCallId", ""),
				    json_null());
		json_decref(message);
	}
	for (size_t i = json_array_size(blocks); i--;)
		if (json_object_get(answered, json_get_string(json_array_get(blocks, i), "id", "")))
			json_array_remove(blocks, i);
	json_decref(answered);
	return blocks;
}

/* A later field replaces an earlier one whole. */
static void add_notes(json_t *notes, json_t *later)
{
	const char *id;
	json_t *note;

	json_object_foreach (later, id, note) {
		json_set_default_new(notes, id, json_object());
		json_object_update(json_object_get(notes, id), note);
	}
}

/* By id, what the notes about one reply add up to. Those of every branch count: going back in the
 * session must not make an approval good for a second time. */
static json_t *read_notes(const struct session *session, size_t reply)
{
	json_t *notes = json_object();

	for (size_t at = reply + 1; at < session->entry_count; at++) {
		json_t *data = session_parse_note(session, &session->entries[at], SESSION_CALLS);

		if (json_member_is(data, "reply", session->entries[reply].id))
			add_notes(notes, json_object_get(data, "calls"));
		json_decref(data);
	}
	return notes;
}

const char *open_calls_name(const json_t *call)
{
	return json_get_string(call, "name",
			       json_get_string(json_object_get(call, "call"), "id", ""));
}

const char *open_calls_awaited_session(const json_t *call, const struct session_dir *dir)
{
	const json_t *awaited = json_object_get(call, "waitsFor");

	return awaited && session_dir_sealed(dir, awaited)
		       ? json_get_string(awaited, "session", NULL)
		       : NULL;
}

static void read_calls(struct open_calls *open, const struct session *session,
		       const struct session_dir *dir, int depth);

/* Adds the undecided calls of a sub-agent, each named after the call that started it. Returns
 * whether there were any. */
static bool add_pending_beneath(json_t *pending, const char *name, const char *path, int depth)
{
	struct session_dir dir = SESSION_DIR_NONE;
	struct open_calls open = { 0 };
	struct buf ignored = { 0 };
	struct session session;
	size_t index;
	json_t *call;

	if (session_load(&session, path, SESSION_RECENT, &ignored) && depth < NESTING_MAX &&
	    session_dir_open(&dir, path, false, &ignored))
		read_calls(&open, &session, &dir, depth + 1);
	json_array_foreach (open.pending, index, call) {
		json_set_default_new(call, "sessionFile", json_text(span_of(path)));
		json_set_default_new(call, "idInSession",
				     json_incref(json_object_get(call, "toolCallId")));
		json_object_set_new(
			call, "toolCallId",
			json_textf("%s/%s", name, json_get_string(call, "toolCallId", "")));
		json_array_append(pending, call);
	}
	open_calls_release(&open);
	session_dir_close(&dir);
	session_close(&session);
	buf_release(&ignored);
	return index > 0;
}

/* Steals call. */
static void add_new(struct open_calls *open, json_t *call, const struct session_dir *dir, int depth)
{
	const json_t *block = json_object_get(call, "call");
	const json_t *rewritten = json_object_get(call, "args");

	json_array_append_new(open->calls, call);
	if (!is_one_of(json_get_string(call, "state", ""),
		       CALL_DEFERRED "|" CALL_APPROVED "|" CALL_DENIED))
		return;
	open->wait = true;
	const char *awaited = open_calls_awaited_session(call, dir);
	if (awaited && !json_member_is(call, "state", CALL_DENIED)) {
		bool waits =
			add_pending_beneath(open->pending, open_calls_name(call), awaited, depth);

		json_object_set_new(call, "state",
				    json_string(waits ? CALL_DEFERRED : CALL_APPROVED));
		return;
	}
	if (!session_dir_sealed(dir, call))
		json_object_set_new(call, "state", json_string(CALL_DEFERRED));
	if (json_member_is(call, "state", CALL_DEFERRED))
		json_array_append_new(
			open->pending,
			json_pack("{s:s, s:O?, s:O?, s:s}", "toolCallId", open_calls_name(call),
				  "toolName", json_object_get(block, "name"), "args",
				  rewritten ? rewritten : json_object_get(block, "arguments"),
				  "reason", json_get_string(call, "reason", "")));
}

static void read_calls(struct open_calls *open, const struct session *session,
		       const struct session_dir *dir, int depth)
{
	size_t position = find_reply(session);

	*open = (struct open_calls){ .calls = json_array(), .pending = json_array() };
	if (position == NO_ENTRY)
		return;
	open->reply = session_message(session, position);
	json_t *blocks = unanswered(session, position, open->reply);
	json_t *entry = json_array_size(blocks)
				? session_parse_line(session, session_at(session, position))
				: NULL;
	json_t *notes = entry ? read_notes(session, session->transcript[position]) : NULL;

	for (size_t i = 0; i < json_array_size(blocks); i++) {
		json_t *block = json_array_get(blocks, i);
		json_t *call = json_pack("{s:s*}", "state",
					 json_get_flag(entry, "held") ? NULL : CALL_STARTED);

		json_object_update(call, json_object_get(notes, json_get_string(block, "id", "")));
		json_object_set(call, "call", block);
		add_new(open, call, dir, depth);
	}
	json_decref(notes);
	json_decref(entry);
	json_decref(blocks);
}

void open_calls_read(struct open_calls *open, const struct session *session,
		     const struct session_dir *dir)
{
	read_calls(open, session, dir, 0);
}

void open_calls_release(struct open_calls *open)
{
	json_decref(open->reply);
	json_decref(open->calls);
	json_decref(open->pending);
	*open = (struct open_calls){ 0 };
}

void open_calls_explain(const json_t *call, struct buf *out)
{
	const char *denial = json_get_string(call, "denial", "");

	if (json_member_is(call, "state", CALL_DENIED))
		buf_printf(out, "The user denied this call%s%s", *denial ? ": " : ".", denial);
	else if (json_member_is(call, "state", CALL_STARTED))
		buf_add_text(out, UNKNOWN_OUTCOME);
	else if (json_object_get(call, "waitsFor"))
		buf_add_text(out, LEFT_WAITING);
	else
		buf_add_text(out, json_object_get(call, "state") ? PASSED_OVER : NEVER_STARTED);
}

bool open_calls_note_new(struct session *session, json_t *states, struct buf *error)
{
	size_t position = find_reply(session);
	const char *reply = position == NO_ENTRY ? "" : session_at(session, position)->id;
	const char *id;
	json_t *call;

	json_object_foreach (states, id, call) {
		if (json_member_is(call, "state", CALL_DEFERRED)) {
			registry_note_waiting(session->path, true);
			break;
		}
	}
	return session_add_note_new(
		session, SESSION_CALLS,
		json_pack("{s:o, s:o}", "reply", json_text(span_of(reply)), "calls", states),
		error);
}

static bool close_call(struct session *session, const json_t *call, struct buf *error)
{
	struct buf text = { 0 };

	open_calls_explain(call, &text);
	json_t *result = json_pack("{s:o}", "content", message_text_content(buf_span(&text)));
	buf_clear(&text);
	json_add_new(&text, message_tool_result(json_object_get(call, "call"), result, true));
	bool stored = session_add_message(session, buf_span(&text), NULL, error);
	json_decref(result);
	buf_release(&text);
	return stored;
}

bool open_calls_close(struct session *session, const struct session_dir *dir, struct buf *error)
{
	struct open_calls open;
	bool closed = true;

	open_calls_read(&open, session, dir);
	for (size_t i = 0; closed && i < json_array_size(open.calls); i++)
		closed = close_call(session, json_array_get(open.calls, i), error);
	open_calls_release(&open);
	return closed;
}
