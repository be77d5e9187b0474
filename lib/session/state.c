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

json_t *session_state(const struct session *session, const struct session_dir *dir)
{
	const char *level = session_thinking_level(session);
	long queued = spool_count_messages(dir);

	return json_pack("{s:o, s:O?, s:O?, s:b, s:o?, s:s, s:s, s:[], s:I, s:o?, s:I, s:b, s:b, "
			 "s:n, s:[], s:o?, s:f, s:o*}",
			 "sessionFile", json_text(span_of(session->path)), "sessionId",
			 json_object_get(session->header, "id"), "cwd",
			 json_object_get(session->header, "cwd"), "running", false, "model",
			 session->model.len ? json_text(buf_span(&session->model)) : NULL,
			 "thinkingLevel", level ? level : "off", "systemPrompt", "", "tools",
			 "messageCount", (json_int_t)session->length, "pendingMessageCount",
			 queued < 0 ? NULL : json_integer(queued), "contextTokens",
			 (json_int_t)session_context_tokens(session, 0), "isStreaming", false,
			 "isCompacting", false, "streamingMessage", "pendingToolCalls",
			 "errorMessage", last_error(session), "cost", session->cost, "sessionName",
			 session->name.len ? json_text(buf_span(&session->name)) : NULL);
}

void session_show_later_name(const struct session *session, json_t *state)
{
	if (!session_outdates(session, "name"))
		return;
	json_object_del(state, "sessionName");
	if (session->name.len)
		json_object_set_new(state, "sessionName", json_text(buf_span(&session->name)));
}
