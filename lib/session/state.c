#include "session/state.h"

#include "session/spool.h"

static json_t *last_error(const struct session *session)
{
	if (!session->length || !session_at(session, session->length - 1)->failed)
		return NULL;
	json_t *reply = session_message(session, session->length - 1);
	json_t *text = json_incref(json_object_get(reply, "errorMessage"));
	json_decref(reply);
	return text;
}

json_t *session_state(const struct session *session, const struct session_dir *dir,
		      const json_t *settings)
{
	long queued = spool_count_messages(dir);
	json_t *state = json_pack(
		"{s:o, s:O?, s:O?, s:b, s:o?, s:s, s:s, s:[], s:s, s:s, s:b, s:b, s:I, s:o?, s:I, "
		"s:b, s:b, s:n, s:[], s:o?}",
		"sessionFile", json_text(span_of(session->path)), "sessionId",
		json_object_get(session->header, "id"), "cwd",
		json_object_get(session->header, "cwd"), "running", false, "model",
		session->model.len ? json_text(buf_span(&session->model)) : NULL, "thinkingLevel",
		"off", "systemPrompt", "", "tools", "steeringMode",
		json_get_string(settings, "steering-mode", "one-at-a-time"), "followUpMode",
		json_get_string(settings, "follow-up-mode", "one-at-a-time"),
		"autoCompactionEnabled", !json_member_is(settings, "auto-compact", "off"),
		"autoRetryEnabled", !json_member_is(settings, "auto-retry", "off"), "messageCount",
		(json_int_t)session->length, "pendingMessageCount",
		queued < 0 ? NULL : json_integer(queued), "contextTokens",
		(json_int_t)session_context_tokens(session, 0), "isStreaming", false,
		"isCompacting", false, "streamingMessage", "pendingToolCalls", "errorMessage",
		last_error(session));
	const char *name = json_get_string(settings, "name", buf_text(&session->name));

	if (*name)
		json_object_set_new(state, "sessionName", json_text(span_of(name)));
	return state;
}

void session_state_show_settings(json_t *state, const json_t *settings)
{
	const char *names = json_get_string(settings, "tools", NULL);

	json_object_set(state, "model", json_object_get(settings, "model"));
	json_object_set(state, "thinkingLevel", json_object_get(settings, "thinking"));
	json_object_set(state, "systemPrompt", json_object_get(settings, "system-prompt"));
	if (!names)
		return;
	json_t *tools = json_array();
	while (*(names += strspn(names, ", "))) {
		struct span name = { names, strcspn(names, ", ") };
		json_array_append_new(tools, json_text(name));
		names += name.len;
	}
	json_object_set_new(state, "tools", tools);
}
