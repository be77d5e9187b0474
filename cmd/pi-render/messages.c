#include "messages.h"

#include "message/attachment.h"
#include "message/message.h"

static void show_user(struct view *view, const json_t *message)
{
	struct buf text = { 0 }, whole = { 0 }, attached = { 0 };
	size_t index;
	json_t *block;

	if (json_get_string(message, "from", NULL))
		buf_printf(&text, "[from %s] ", json_get_string(message, "from", ""));
	message_add_text(&whole, message);
	buf_add(&text, attachments_skip(buf_span(&whole)));
	for (struct span rest = buf_span(&whole), name; attachments_next(&rest, &name);)
		buf_printf(&attached, "[file %.*s]\n", (int)name.len, name.data);
	json_array_foreach (json_object_get(message, "content"), index, block)
		if (json_member_is(block, "type", "image"))
			buf_add_text(&attached, "[image]\n");
	view_prompt(view, buf_span(&text), buf_span(&attached));
	buf_release(&attached);
	buf_release(&whole);
	buf_release(&text);
}

/* Shows what is left of a block once *shown bytes, which came as deltas, are taken off. */
static void catch_up(struct view *view, enum block block, struct span text, size_t *shown)
{
	size_t skipped = *shown < text.len ? *shown : text.len;

	*shown -= skipped;
	if (skipped == text.len)
		return;
	view_stream(view, block, span_from(text, skipped));
	view_end_stream(view);
}

static void show_content(struct view *view, const json_t *content)
{
	struct reply *reply = &view->reply;
	size_t index;
	json_t *block;

	/* A reader that joined in the middle of the text can't tell which part it missed. */
	if (!reply->seen_start && reply->text_shown)
		return;
	if (reply->text_shown || (!reply->seen_start && reply->thinking_shown))
		reply->thinking_shown = SIZE_MAX;
	catch_up(view, BLOCK_TEXT, json_span(content), &reply->text_shown);
	json_array_foreach (content, index, block) {
		catch_up(view, BLOCK_THINKING, json_span(json_object_get(block, "thinking")),
			 &reply->thinking_shown);
		catch_up(view, BLOCK_TEXT, json_span(json_object_get(block, "text")),
			 &reply->text_shown);
	}
}

static void show_assistant(struct view *view, const json_t *message)
{
	show_content(view, json_object_get(message, "content"));
	view->reply = (struct reply){ 0 };
	view_settle(view);
	tally_count(&view->tally, json_object_get(message, "usage"));
	view->showed_abort = json_member_is(message, "stopReason", "aborted");
	if (json_member_is(message, "stopReason", "error"))
		view_note(view, RED, "✗",
			  span_of(json_get_string(message, "errorMessage", "error")));
	else if (view->showed_abort)
		view_note(view, YELLOW, "■", span_of("aborted"));
	else if (json_member_is(message, "stopReason", "length"))
		view_note(view, YELLOW, "!", span_of(CUT_OFF));
}

static void show_bash(struct view *view, const json_t *message)
{
	json_t *call = call_of_command(message);

	view_start_call_new(view, "", call);
	view_end_call(view, "", call, json_get_flag(call, "isError"));
}

static void show_custom(struct view *view, const json_t *message)
{
	struct buf text = { 0 };

	message_add_text(&text, message);
	view_note(view, DIM, "◆", buf_span(&text));
	buf_release(&text);
}

/* A notice is no user's, so it is shown as the result of a call. */
static void show_notice(struct view *view, const json_t *message)
{
	const json_t *about = json_object_get(message, "background");
	json_t *call = json_pack("{s:s, s:{}}", "toolName", message_sender(message), "args");

	view_start_call_new(view, "", call);
	view_end_call(view, "", (json_t *)message, !about || json_get_flag(about, "isError"));
}

json_t *messages_of_reply(json_t *event)
{
	bool failed = json_member_is(event, "type", "error");
	json_t *message = json_object_get(event, failed ? "error" : "message");

	if (!json_is_object(message))
		return NULL;
	json_set_default_new(message, "role", json_string("assistant"));
	json_set_default_new(message, "stopReason", json_string(failed ? "error" : "stop"));
	return message;
}

void messages_show(struct view *view, const json_t *message)
{
	const char *role = json_get_string(message, "role", "");

	if (message_is_prompt(message))
		show_user(view, message);
	else if (!strcmp(role, "user"))
		show_notice(view, message);
	else if (!strcmp(role, "assistant"))
		show_assistant(view, message);
	else if (!strcmp(role, "bashExecution"))
		show_bash(view, message);
	else if (!strcmp(role, "compactionSummary") || !strcmp(role, "branchSummary"))
		view_note(view, DIM, "◆", span_of("earlier messages were summarised"));
	else if (!strcmp(role, "custom") && json_get_flag(message, "display"))
		show_custom(view, message);
}

void messages_replay(struct view *view, json_t *message)
{
	size_t index;
	json_t *block;

	if (json_member_is(message, "role", "toolResult")) {
		const char *id = json_get_string(message, "toolCallId", "");

		if (!view_find_call(view, id))
			view_start_call_new(view, id, json_incref(message));
		view_end_call(view, id, message, json_get_flag(message, "isError"));
		return;
	}
	view_settle(view);
	messages_show(view, message);
	json_array_foreach (json_object_get(message, "content"), index, block)
		if (json_member_is(block, "type", "toolCall") && !message_failed(message))
			view_start_call_new(view, json_get_string(block, "id", ""),
					    call_of_block(block));
}
