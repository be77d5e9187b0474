#include "messages.h"

#include "message/message.h"

static void show_user(struct dispatch *dispatch, const json_t *message)
{
	struct buf text = { 0 };
	size_t index;
	json_t *block;

	message_add_text(&text, message);
	json_array_foreach (json_object_get(message, "content"), index, block)
		if (json_member_is(block, "type", "image"))
			buf_add_text(&text, "\n[image]");
	view_prompt(&dispatch->view, buf_span(&text));
	buf_release(&text);
}

/* Shows what is left of a block once *shown bytes, which came as deltas, are taken off. */
static void catch_up(struct dispatch *dispatch, enum block block, struct span text, size_t *shown)
{
	size_t skipped = *shown < text.len ? *shown : text.len;

	*shown -= skipped;
	if (skipped == text.len)
		return;
	view_stream(&dispatch->view, block, span_from(text, skipped));
	view_end_stream(&dispatch->view);
}

static void show_content(struct dispatch *dispatch, const json_t *content)
{
	struct reply *reply = &dispatch->reply;
	size_t index;
	json_t *block;

	/* Having joined in the middle, we can't tell which part was missed. */
	if (!reply->seen_start && reply->text_shown)
		return;
	if (reply->text_shown || (!reply->seen_start && reply->thinking_shown))
		reply->thinking_shown = SIZE_MAX;
	catch_up(dispatch, BLOCK_TEXT, json_span(content), &reply->text_shown);
	json_array_foreach (content, index, block) {
		catch_up(dispatch, BLOCK_THINKING, json_span(json_object_get(block, "thinking")),
			 &reply->thinking_shown);
		catch_up(dispatch, BLOCK_TEXT, json_span(json_object_get(block, "text")),
			 &reply->text_shown);
	}
}

static void show_assistant(struct dispatch *dispatch, const json_t *message)
{
	struct view *view = &dispatch->view;

	show_content(dispatch, json_object_get(message, "content"));
	dispatch->reply = (struct reply){ 0 };
	view_settle(view);
	tally_count(&dispatch->tally, json_object_get(message, "usage"));
	dispatch->showed_abort = json_member_is(message, "stopReason", "aborted");
	if (json_member_is(message, "stopReason", "error"))
		view_note(view, RED, "✗",
			  span_of(json_get_string(message, "errorMessage", "error")));
	else if (dispatch->showed_abort)
		view_note(view, YELLOW, "■", span_of("aborted"));
	else if (json_member_is(message, "stopReason", "length"))
		view_note(view, YELLOW, "!", span_of("the reply was cut off at its length limit"));
}

/* A command that the user ran. */
static void show_bash(struct dispatch *dispatch, const json_t *message)
{
	struct shown_call *call = call_new("", "bash", message);
	json_t *result = json_pack("{s:O?}", "content", json_object_get(message, "output"));

	view_start_call(&dispatch->view, call);
	view_end_call(&dispatch->view, call, result, json_get_integer(message, "exitCode", 0) != 0,
		      UNTIMED);
	json_decref(result);
}

static void show_summary(struct dispatch *dispatch, const json_t *message)
{
	(void)message;
	view_note(&dispatch->view, DIM, "◆", span_of("earlier messages were summarised"));
}

static void show_custom(struct dispatch *dispatch, const json_t *message)
{
	struct buf text = { 0 };

	if (!json_get_flag(message, "display"))
		return;
	message_add_text(&text, message);
	view_note(&dispatch->view, DIM, "◆", buf_span(&text));
	buf_release(&text);
}

static const struct role {
	const char *name;
	void (*show)(struct dispatch *dispatch, const json_t *message);
} roles[] = {
	{ "user", show_user },
	{ "assistant", show_assistant },
	{ "bashExecution", show_bash },
	{ "compactionSummary", show_summary },
	{ "branchSummary", show_summary },
	{ "custom", show_custom },
};

void messages_show(struct dispatch *dispatch, const json_t *message)
{
	for (const struct role *role = roles; role < roles + COUNT_OF(roles); role++)
		if (json_member_is(message, "role", role->name))
			role->show(dispatch, message);
}

static void replay_result(struct view *view, const json_t *message)
{
	const char *id = json_get_string(message, "toolCallId", "");
	struct shown_call *call = view_find_call(view, id);

	if (!call) {
		call = call_new(id, json_get_string(message, "toolName", "tool"), NULL);
		view_start_call(view, call);
	}
	view_end_call(view, call, message, json_get_flag(message, "isError"), UNTIMED);
}

void messages_replay(struct dispatch *dispatch, const json_t *message)
{
	size_t index;
	json_t *block;

	if (json_member_is(message, "role", "toolResult")) {
		replay_result(&dispatch->view, message);
		return;
	}
	view_settle(&dispatch->view);
	messages_show(dispatch, message);
	json_array_foreach (json_object_get(message, "content"), index, block)
		if (json_member_is(block, "type", "toolCall") && !message_failed(message))
			view_start_call(&dispatch->view,
					call_new(json_get_string(block, "id", ""),
						 json_get_string(block, "name", "tool"),
						 json_object_get(block, "arguments")));
}
