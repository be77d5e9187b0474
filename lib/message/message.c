#include "message/message.h"

#include "base/clock.h"

json_t *message_text_block_new(json_t *string)
{
	return json_pack("{s:s, s:o}", "type", "text", "text", string);
}

json_t *message_text_block(struct span text)
{
	return message_text_block_new(json_text(text));
}

json_t *message_text_content(struct span text)
{
	return json_pack("[o]", message_text_block(text));
}

json_t *message_notice_new(const char *source, json_t *content)
{
	json_t *message = message_user_new(content);

	json_object_set_new(message, "notice", json_string(source));
	return message;
}

bool message_is_prompt(const json_t *message)
{
	return json_member_is(message, "role", "user") && !json_get_string(message, "notice", NULL);
}

const char *message_sender(const json_t *message)
{
	return json_get_string(message, "from", json_get_string(message, "notice", NULL));
}

json_t *message_mark_typed(json_t *message, struct span typed)
{
	if (span_starts_with(typed, "/"))
		json_object_set_new(message, MESSAGE_EXPAND, json_true());
	return message;
}

json_t *message_user_new(json_t *content)
{
	return json_pack("{s:s, s:o, s:I}", "role", "user", "content", content, "timestamp",
			 (json_int_t)clock_wall_ms());
}

json_t *message_tool_result(const json_t *call, const json_t *result, bool is_error)
{
	return json_pack(
		"{s:s, s:O?, s:O?, s:O?, s:O*, s:O*, s:b, s:I}", "role", "toolResult", "toolCallId",
		json_object_get(call, "id"), "toolName", json_object_get(call, "name"), "content",
		json_object_get(result, "content"), "details", json_object_get(result, "details"),
		"usage", json_object_get(result, "usage"), "isError", is_error, "timestamp",
		(json_int_t)clock_wall_ms());
}

static bool is_array_of_blocks(const json_t *content)
{
	for (size_t i = 0; i < json_array_size(content); i++)
		if (!json_get_string(json_array_get(content, i), "type", NULL))
			return false;
	return json_is_array(content);
}

bool message_tidy_content(json_t *message)
{
	json_set_default_new(message, "content", json_array());
	const json_t *content = json_object_get(message, "content");

	if (json_is_string(content))
		return json_object_set_new(message, "content",
					   message_text_content(json_span(content))) == 0;
	return is_array_of_blocks(content);
}

static bool is_model_role(const json_t *message)
{
	return is_one_of(json_get_string(message, "role", ""), "user|assistant|toolResult");
}

const char *message_fault(const json_t *message)
{
	const json_t *content = json_object_get(message, "content");

	if (!*json_get_string(message, "role", ""))
		return "a message is an object with a \"role\", as in "
		       "{\"role\":\"user\",\"content\":\"hi\"}";
	if (is_model_role(message) && !json_is_string(content) && !is_array_of_blocks(content))
		return "the message needs \"content\": a string or an array of blocks, each with a "
		       "\"type\"";
	return NULL;
}

static json_t *describe_command(const json_t *message)
{
	bool is_cut = json_get_flag(message, "truncated");
	const char *path = is_cut ? json_get_string(message, "fullOutputPath", "") : "";

	return json_textf(
		"I ran a command myself%s.\n$ %s\n%s\n(exit status %" JSON_INTEGER_FORMAT "%s%s%s)",
		json_get_flag(message, "cancelled") ? ", and cancelled it" : "",
		json_get_string(message, "command", ""), json_get_string(message, "output", ""),
		json_get_integer(message, "exitCode", -1), is_cut ? "; the output was cut" : "",
		*path ? ", and all of it is in " : "", path);
}

static json_t *content_for_model(const json_t *message)
{
	const char *summary = json_get_string(message, "summary", "");
	json_t *text = NULL;

	if (json_member_is(message, "role", "custom"))
		return json_incref(json_object_get(message, "content"));
	if (json_member_is(message, "role", "compactionSummary"))
		text = json_textf("The earlier part of this conversation was replaced by this "
				  "summary. Go on from it.\n\n<summary>\n%s\n</summary>",
				  summary);
	else if (json_member_is(message, "role", "branchSummary"))
		text = json_textf("Another line of work was tried from here and then left. In "
				  "short:\n\n<summary>\n%s\n</summary>",
				  summary);
	else if (json_member_is(message, "role", "bashExecution") &&
		 !json_get_flag(message, "excludeFromContext"))
		text = describe_command(message);
	return text ? json_pack("[o]", message_text_block_new(text)) : NULL;
}

static json_t *name_the_sender(json_t *message)
{
	json_t *named = json_copy(message);

	message_tidy_content(named);
	json_t *label = json_textf("[from %s]\n", json_get_string(message, "from", ""));
	json_t *content = json_pack("[o]", message_text_block_new(label));
	json_array_extend(content, json_object_get(named, "content"));
	json_object_set_new(named, "content", content);
	json_object_del(named, "from");
	return named;
}

json_t *message_for_model(json_t *message)
{
	if (json_member_is(message, "role", "user") && json_get_string(message, "from", NULL))
		return name_the_sender(message);
	if (is_model_role(message))
		return json_incref(message);
	json_t *content = content_for_model(message);
	return content ? json_pack("{s:s, s:o, s:I}", "role", "user", "content", content,
				   "timestamp", json_get_integer(message, "timestamp", 0))
		       : NULL;
}

void message_add_text(struct buf *out, const json_t *message)
{
	const json_t *content = json_object_get(message, "content");
	size_t start = out->len;
	size_t index;
	json_t *block;

	buf_add(out, json_span(content));
	json_array_foreach (content, index, block) {
		if (!json_member_is(block, "type", "text"))
			continue;
		if (out->len > start)
			buf_add_char(out, '\n');
		buf_add(out, json_span(json_object_get(block, "text")));
	}
}

void message_add_lines_new(struct buf *out, json_t *messages)
{
	for (size_t i = 0; i < json_array_size(messages); i++) {
		json_add(out, json_array_get(messages, i));
		buf_add_char(out, '\n');
	}
	json_decref(messages);
}

json_t *message_calls(const json_t *message)
{
	json_t *calls = json_array(), *block;
	size_t index;

	json_array_foreach (json_object_get(message, "content"), index, block)
		if (json_member_is(block, "type", "toolCall"))
			json_array_append(calls, block);
	return calls;
}

bool message_has_call(const json_t *message, const char *name)
{
	size_t index;
	json_t *block;

	json_array_foreach (json_object_get(message, "content"), index, block)
		if (json_member_is(block, "type", "toolCall") &&
		    (!name || json_member_is(block, "name", name)))
			return true;
	return false;
}

bool message_failed(const json_t *message)
{
	return is_one_of(json_get_string(message, "stopReason", ""), "error|aborted");
}

json_t *message_empty_usage(void)
{
	json_t *cost = json_pack("{s:i, s:i, s:i, s:i, s:i}", "input", 0, "output", 0, "cacheRead",
				 0, "cacheWrite", 0, "total", 0);
	return json_pack("{s:i, s:i, s:i, s:i, s:i, s:o}", "input", 0, "output", 0, "cacheRead", 0,
			 "cacheWrite", 0, "totalTokens", 0, "cost", cost);
}

json_t *message_describe_queues(const json_t *items)
{
	json_t *queues = json_pack("{s:[], s:[]}", "steering", "followUp");
	struct buf text = { 0 };

	for (size_t i = 0; i < json_array_size(items); i++) {
		const json_t *item = json_array_get(items, i);
		const char *queue =
			json_member_is(item, "queue", "steer") ? "steering" : "followUp";

		buf_clear(&text);
		message_add_text(&text, json_object_get(item, "message"));
		json_array_append_new(json_object_get(queues, queue), json_text(buf_span(&text)));
	}
	buf_release(&text);
	return queues;
}
