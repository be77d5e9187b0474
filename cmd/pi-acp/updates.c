/* An agent's events and stored messages, told to the editor. */
#include "acp.h"
#include "message/message.h"

void updates_send_new(const struct editor_session *session, const char *kind, json_t *members)
{
	json_t *update = json_pack("{ss}", "sessionUpdate", kind);

	json_object_update_new(update, members);
	wire_send_new(json_pack("{ss s{so so}}", "method", "session/update", "params", "sessionId",
				json_text(span_of(session->id)), "update", update));
}

void updates_warn(const struct editor_session *session, const char *title, const char *description)
{
	if (title && session->acp->shows_notices)
		updates_send_new(session, "notice",
				 json_pack("{ss ss ss*}", "severity", "warning", "title", title,
					   "description", description));
}

static void send_usage(const struct editor_session *session)
{
	const struct meter *meter = &session->meter;

	if (meter->window > 0)
		updates_send_new(session, "usage_update",
				 json_pack("{sf sf s{sf ss}}", "used", meter->tokens, "size",
					   meter->window, "cost", "amount", meter->cost, "currency",
					   "USD"));
}

void updates_measure(struct editor_session *session)
{
	json_decref(meter_read(&session->meter, &session->front, session->model, NULL));
	send_usage(session);
}

json_t *updates_blocks_of(const json_t *message)
{
	json_t *content = json_object_get(message, "content"), *block;
	json_t *blocks = json_string_length(content) ? message_text_content(json_span(content))
						     : json_array();
	size_t index;

	json_array_foreach (content, index, block) {
		struct span text = json_span(json_object_get(block, "text"));

		if (json_member_is(block, "type", "image"))
			json_array_append_new(
				blocks, json_pack("{ss ss ss}", "type", "image", "data",
						  json_get_string(block, "data", ""), "mimeType",
						  json_get_string(block, "mimeType", "")));
		else if (text.len)
			json_array_append_new(blocks, message_text_block(text));
	}
	return blocks;
}

static void send_text(const struct editor_session *session, const char *kind, const json_t *text)
{
	if (json_string_length(text))
		updates_send_new(session, kind,
				 json_pack("{so}", "content", message_text_block(json_span(text))));
}

static void send_blocks(const struct editor_session *session, const char *kind,
			const json_t *message)
{
	json_t *blocks = updates_blocks_of(message);

	for (size_t i = 0; i < json_array_size(blocks); i++)
		updates_send_new(session, kind,
				 json_pack("{sO}", "content", json_array_get(blocks, i)));
	json_decref(blocks);
}

/* Sends what did not come as deltas, and announces the calls. */
static void show_reply(struct editor_session *session, const json_t *reply)
{
	const json_t *content = json_object_get(reply, "content");
	struct turn *turn = &session->turn;
	size_t index;
	json_t *block;

	calls_fail_open(session);
	json_array_foreach (content, index, block)
		if (!turn->streamed_thinking)
			send_text(session, "agent_thought_chunk",
				  json_object_get(block, "thinking"));
	if (!turn->streamed_text)
		send_blocks(session, "agent_message_chunk", reply);
	turn->streamed_text = turn->streamed_thinking = false;
	json_array_foreach (content, index, block)
		if (json_member_is(block, "type", "toolCall") && !message_failed(reply))
			calls_announce(session, json_get_string(block, "id", ""),
				       json_get_string(block, "name", ""),
				       json_object_get(block, "arguments"), turn->request_id);
}

/* A notice is no user's, so it is shown as the result of a call. It tells of a background command's
 * end, or else of a check that failed. */
static void show_notice(struct editor_session *session, const json_t *message)
{
	const json_t *job = json_object_get(message, "background");
	const char *id = json_get_string(job, "toolCallId", "notice");

	calls_announce(session, id, message_sender(message), NULL, false);
	if (job)
		calls_end(session, job, message);
	else
		calls_update(session, id, "failed", message);
}

void updates_replay(struct editor_session *session, const json_t *message)
{
	if (message_is_prompt(message))
		send_blocks(session, "user_message_chunk", message);
	else if (json_member_is(message, "role", "user"))
		show_notice(session, message);
	else if (json_member_is(message, "role", "assistant"))
		show_reply(session, message);
	else if (json_member_is(message, "role", "toolResult"))
		calls_end(session, message, message);
}

static void take_message(struct editor_session *session, const json_t *message)
{
	bool is_reply = json_member_is(message, "role", "assistant");

	meter_count(&session->meter, json_object_get(message, "usage"), is_reply);
	if (session->turn.expects_prompt && message_is_prompt(message) && !message_sender(message))
		session->turn.expects_prompt = false;
	else
		updates_replay(session, message);
	/* The end of the turn measures the last reply. */
	if (is_reply && message_has_call(message, NULL))
		send_usage(session);
}

void updates_take_event(struct editor_session *session, const json_t *event)
{
	const char *type = json_get_string(event, "type", "");
	const char *why = json_get_string(event, "errorMessage", NULL);
	const json_t *stream = json_object_get(event, "assistantMessageEvent");

	if (json_member_is(stream, "type", "text_delta")) {
		session->turn.streamed_text = true;
		send_text(session, "agent_message_chunk", json_object_get(stream, "delta"));
	} else if (json_member_is(stream, "type", "thinking_delta")) {
		session->turn.streamed_thinking = true;
		send_text(session, "agent_thought_chunk", json_object_get(stream, "delta"));
	} else if (!strcmp(type, "message_end")) {
		take_message(session, json_object_get(event, "message"));
	} else if (is_one_of(type, "tool_execution_start|tool_execution_update")) {
		calls_update(session, json_get_string(event, "toolCallId", ""), "in_progress",
			     json_object_get(event, "partialResult"));
	} else if (!strcmp(type, "tool_execution_end")) {
		calls_end(session, event, json_object_get(event, "result"));
	} else if (!strcmp(type, "auto_retry_start")) {
		updates_warn(session, "The request failed, and is tried again", why);
	} else if (!strcmp(type, "model_fallback")) {
		updates_warn(session, "A fallback model takes over", why);
	} else if (!strcmp(type, "compaction_start")) {
		updates_warn(session, "Older messages are being summarised", NULL);
	}
}
