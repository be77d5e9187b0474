#include "session/state.h"

#include "message/usage.h"
#include "session/spool.h"

/* The value that is stored for the key, as a new reference: a string, or null. NULL if the settings
 * cannot be read, with the reason appended to *error (optional). */
static json_t *stored_value(const char *path, const char *key, struct buf *error)
{
	struct buf ignored = { 0 };
	json_t *settings = session_dir_settings(path, error ? error : &ignored);
	json_t *value = json_object_get(settings, key);

	value = json_is_string(value) ? json_incref(value) : settings ? json_null() : NULL;
	json_decref(settings);
	buf_release(&ignored);
	return value;
}

static bool is_recorded(const json_t *stored, const json_t *choice)
{
	return json_equal(stored, choice ? json_object_get(choice, "value") : json_null());
}

bool session_record_choices(struct session *session, struct buf *error)
{
	bool recorded = true;

	for (const char *const *key = WORDS("name", "model"); recorded && *key; key++) {
		json_t *value = stored_value(session->path, *key, error);

		recorded = value && (is_recorded(value, json_object_get(session->choices, *key)) ||
				     session_record_choice(session, *key, value, error));
		json_decref(value);
	}
	return recorded;
}

bool session_outdates(const struct session *session, const char *key)
{
	const json_t *choice = json_object_get(session->choices, key);
	json_t *stored =
		json_get_flag(choice, "isOutdated") ? stored_value(session->path, key, NULL) : NULL;
	bool outdates = is_recorded(stored, choice);

	json_decref(stored);
	return outdates;
}

json_t *session_naming(const struct session *session)
{
	return json_pack("{s:o, s:O*}", "name", json_text(buf_span(&session->name)), "choice",
			 json_object_get(session->choices, "name"));
}

json_t *session_name(const char *path, const json_t *in_file)
{
	json_t *stored = stored_value(path, "name", NULL);
	json_t *name = is_recorded(stored, json_object_get(in_file, "choice"))
			       ? json_object_get(in_file, "name")
			       : stored;

	name = json_span(name).len ? json_incref(name) : NULL;
	json_decref(stored);
	return name;
}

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
			 "s:n, s:[], s:o?, s:o?}",
			 "sessionFile", json_text(span_of(session->path)), "sessionId",
			 json_object_get(session->header, "id"), "cwd",
			 json_object_get(session->header, "cwd"), "running", false, "model",
			 session->model.len ? json_text(buf_span(&session->model)) : NULL,
			 "thinkingLevel", level ? level : "off", "systemPrompt", "", "tools",
			 "messageCount", (json_int_t)session->length, "pendingMessageCount",
			 queued < 0 ? NULL : json_integer(queued), "contextTokens",
			 (json_int_t)session_context_tokens(session, 0), "isStreaming", false,
			 "isCompacting", false, "streamingMessage", "pendingToolCalls",
			 "errorMessage", last_error(session), "cost", usage_dollars(session->cost));
}

void session_show_later_name(const struct session *session, json_t *state)
{
	json_t *in_file = session_naming(session);

	json_object_del(state, "sessionName");
	json_object_set_new(state, "sessionName", session_name(session->path, in_file));
	json_decref(in_file);
}
