/* The commands that only read. */
#include "commands.h"
#include "message.h"
#include "models.h"
#include "session.h"
#include "session_path.h"

static const char *queue_mode(const struct rpc *rpc, const char *key, const json_t *state,
			      const char *field)
{
	return json_get_string(rpc->choices, key, json_get_string(state, field, "one-at-a-time"));
}

void do_get_state(struct rpc *rpc, struct call *call)
{
	static const char *const shared[] = { "sessionFile", "sessionId", "sessionName",
					      "messageCount", "pendingMessageCount" };
	json_t *state =
		rpc_first_new(rpc_ask_session(rpc, WORDS("pi-ctl", "state"), NULL, &call->error));
	struct buf none_chosen = { 0 };

	if (!state)
		return;
	json_t *model = models_of_state(rpc, state, &none_chosen);
	call->data = json_pack(
		"{so* ss sb sb ss ss sb}", "model", model, "thinkingLevel",
		json_get_string(model, "thinkingLevel", "off"), "isStreaming",
		activity_find(rpc, &run_activity) != NULL, "isCompacting",
		activity_find(rpc, &compaction_activity) || json_get_flag(state, "isCompacting"),
		"steeringMode", queue_mode(rpc, "steering-mode", state, "steeringMode"),
		"followUpMode", queue_mode(rpc, "follow-up-mode", state, "followUpMode"),
		"autoCompactionEnabled",
		!rpc->loop.no_compact && json_get_flag(state, "autoCompactionEnabled"));
	for (size_t i = 0; i < COUNT_OF(shared); i++)
		json_object_set(call->data, shared[i], json_object_get(state, shared[i]));
	if (session_path_is_temporary(rpc->session))
		json_object_del(call->data, "sessionFile");
	buf_release(&none_chosen);
	json_decref(state);
}

void do_get_session_stats(struct rpc *rpc, struct call *call)
{
	call->data =
		rpc_first_new(rpc_ask_session(rpc, WORDS("pi-ctl", "stats"), NULL, &call->error));
}

/* Those of extensions, prompt templates and skills, of which we have none. */
void do_get_commands(struct rpc *rpc, struct call *call)
{
	(void)rpc;
	call->data = json_pack("{s[]}", "commands");
}

static json_t *read_messages(struct rpc *rpc, struct buf *error)
{
	return rpc_ask_session(rpc, WORDS("pi-ctl", "messages"), NULL, error);
}

static json_t *text_of(const json_t *message)
{
	struct buf text = { 0 };

	message_add_text(&text, message);
	json_t *string = span_trim(buf_span(&text)).len ? json_text(buf_span(&text)) : NULL;
	buf_release(&text);
	return string;
}

void do_get_messages(struct rpc *rpc, struct call *call)
{
	call->data = json_pack("{so*}", "messages", read_messages(rpc, &call->error));
}

void do_get_last_assistant_text(struct rpc *rpc, struct call *call)
{
	json_t *messages = read_messages(rpc, &call->error);
	json_t *text = NULL;

	for (size_t i = json_array_size(messages); !text && i-- > 0;)
		if (json_member_is(json_array_get(messages, i), "role", "assistant"))
			text = text_of(json_array_get(messages, i));
	call->data = json_pack("{so?}", "text", text);
	json_decref(messages);
}

void do_get_fork_messages(struct rpc *rpc, struct call *call)
{
	json_t *entries =
		rpc_ask_session(rpc, WORDS("pi-ctl", "messages", "--entries"), NULL, &call->error);
	json_t *prompts = json_array();

	for (size_t i = 0; i < json_array_size(entries); i++) {
		const json_t *entry = json_array_get(entries, i);
		const json_t *message = json_object_get(entry, "message");
		json_t *text = json_member_is(message, "role", "user") ? text_of(message) : NULL;

		if (text)
			json_array_append_new(prompts, json_pack("{ss so}", "entryId",
								 json_get_string(entry, "id", ""),
								 "text", text));
	}
	call->data = json_pack("{so}", "messages", prompts);
	json_decref(entries);
}

static json_t *entries_from(const struct session *session, size_t first)
{
	json_t *entries = json_array();
	struct buf line = { 0 };

	for (size_t i = first; i < session->entry_count; i++) {
		buf_clear(&line);
		if (session_read_line(session, &session->entries[i], &line) == 0)
			json_array_append_new(entries, json_parse(buf_span(&line), NULL));
	}
	buf_release(&line);
	return entries;
}

static void list_entries(const struct session *session, struct call *call)
{
	const char *since = argument(call, "since");
	size_t seen = since ? session_find_entry(session, since) : NO_ENTRY;
	size_t count = session->entry_count;

	if (since && seen == NO_ENTRY)
		buf_printf(&call->error, "the session has no entry %.100s", since);
	else
		call->data = json_pack("{so ss?}", "entries",
				       entries_from(session, since ? seen + 1 : 0), "leafId",
				       count ? session->entries[count - 1].id : NULL);
}

void do_get_entries(struct rpc *rpc, struct call *call)
{
	struct session session;

	if (session_open(&session, rpc->session, false, &call->error) == 0)
		list_entries(&session, call);
	session_close(&session);
}
