#include "updates.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/dirs.h"
#include "base/file.h"
#include "base/path.h"
#include "message/message.h"
#include "wire.h"

/* A larger file that a call would overwrite is shown without its old text. */
enum { OLD_TEXT_MAX = 1024 * 1024 };

static const struct tool_look {
	const char *name, *kind;
	const char *subject; /* the argument that goes in the title */
} looks[] = {
	{ "read", "read", "path" },      { "edit", "edit", "path" },
	{ "write", "edit", "path" },     { "bash", "execute", "command" },
	{ "grep", "search", "pattern" }, { "find", "search", "pattern" },
	{ "ls", "search", "path" },      { "subagent", "think", "task" },
	{ NULL, "other", "" },
};

void updates_send_new(const struct updates *updates, const char *kind, json_t *members)
{
	json_t *update = json_pack("{ss}", "sessionUpdate", kind);

	json_object_update_new(update, members);
	if (!updates->is_muted)
		wire_notify_new("session/update", json_pack("{so sO}", "sessionId",
							    json_text(span_of(updates->session_id)),
							    "update", update));
	json_decref(update);
}

static bool editor_shows(const struct updates *updates, const char *feature)
{
	return json_is_object(
		json_object_get(json_object_get(updates->capabilities, "session"), feature));
}

static void notify(const struct updates *updates, const char *title, const char *description)
{
	if (editor_shows(updates, "notices"))
		updates_send_new(updates, "notice",
				 json_pack("{ss ss ss*}", "severity", "warning", "title", title,
					   "description", description));
}

void updates_usage(const struct updates *updates, double tokens)
{
	if (updates->window > 0)
		updates_send_new(updates, "usage_update",
				 json_pack("{sf sf s{sf ss}}", "used", tokens, "size",
					   updates->window, "cost", "amount", updates->cost,
					   "currency", "USD"));
}

/* A new array of the text and image blocks of a message or result, in the protocol's shapes. */
static json_t *blocks_of(const json_t *message)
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

static void send_text(const struct updates *updates, const char *kind, const json_t *text)
{
	if (json_string_length(text))
		updates_send_new(updates, kind,
				 json_pack("{so}", "content", message_text_block(json_span(text))));
}

static void send_blocks(const struct updates *updates, const char *kind, const json_t *message)
{
	json_t *blocks = blocks_of(message);

	for (size_t i = 0; i < json_array_size(blocks); i++)
		updates_send_new(updates, kind,
				 json_pack("{sO}", "content", json_array_get(blocks, i)));
	json_decref(blocks);
}

static char *absolute_path(const struct updates *updates, const char *given)
{
	char *path = path_from_model(given);
	char *joined = *path == '/' ? NULL : dirs_join(span_of(updates->directory), path);
	char *tidy = path_tidy(joined ? joined : path);

	free(joined);
	free(path);
	return tidy;
}

/* There is no diff without a new text. */
static void add_diff(json_t *diffs, const char *path, json_t *old_text, json_t *new_text)
{
	if (json_is_string(new_text))
		json_array_append_new(diffs, json_pack("{ss so sO* sO}", "type", "diff", "path",
						       json_text(span_of(path)), "oldText",
						       json_is_string(old_text) ? old_text : NULL,
						       "newText", new_text));
}

static void add_edit(json_t *diffs, const char *path, const json_t *edit)
{
	add_diff(diffs, path, json_object_get(edit, "oldText"), json_object_get(edit, "newText"));
}

/* A call that needs no permission may have run by now. The file's old text is then not known, and
 * the whole of the new text is shown as added. */
static void add_write(json_t *diffs, const char *path, json_t *content, bool is_live)
{
	struct buf bytes = { 0 };
	struct stat status;
	bool is_read = is_live && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
		       file_read(path, &bytes, OLD_TEXT_MAX) == 0;
	json_t *old_text = is_read ? json_text(buf_span(&bytes)) : NULL;

	add_diff(diffs, path, json_equal(old_text, content) ? NULL : old_text, content);
	json_decref(old_text);
	buf_release(&bytes);
}

/* Gives a call its location and diffs. What a stored call of write replaced is no longer known. */
static void add_file_fields(json_t *shown, const char *path, const json_t *arguments, bool is_live)
{
	const json_t *edits = json_object_get(arguments, "edits");
	json_int_t line = json_get_integer(arguments, "offset", 0);
	json_t *diffs = json_array();

	json_object_set_new(shown, "locations",
			    json_pack("[{so so*}]", "path", json_text(span_of(path)), "line",
				      line > 0 && line < INT32_MAX ? json_integer(line) : NULL));
	if (json_member_is(shown, "name", "write"))
		add_write(diffs, path, json_object_get(arguments, "content"), is_live);
	if (json_member_is(shown, "name", "edit")) {
		for (size_t i = 0; i < json_array_size(edits); i++)
			add_edit(diffs, path, json_array_get(edits, i));
		add_edit(diffs, path, arguments);
	}
	if (json_array_size(diffs))
		json_object_set(shown, "content", diffs);
	json_decref(diffs);
}

/* Sets the fields that say what a call will do. */
static void describe(const struct updates *updates, json_t *shown, json_t *arguments, bool is_live)
{
	const char *name = json_get_string(shown, "name", "");
	const struct tool_look *look = looks;

	while (look->name && strcmp(look->name, name) != 0)
		look++;
	const char *subject = json_get_string(arguments, look->subject, "");
	const char *given = look->name ? json_get_string(arguments, "path", NULL) : NULL;
	char *path = given ? absolute_path(updates, given) : NULL;
	bool is_command = !strcmp(look->kind, "execute") && *subject;

	json_object_set_new(shown, "title",
			    is_command ? json_string(subject)
				       : json_textf("%s%s%s", name, *subject ? " " : "", subject));
	json_object_set_new(shown, "kind", json_string(look->kind));
	json_object_set(shown, "rawInput", arguments);
	if (path)
		add_file_fields(shown, path, arguments, is_live);
	free(path);
}

/* Returns the open call, borrowed. A model may use an id again, but the editor needs new ones. */
static json_t *announce(struct updates *updates, const char *id, const char *name,
			json_t *arguments, bool is_live)
{
	json_int_t count = json_get_integer(updates->id_counts, id, 0) + 1;
	json_t *shown =
		json_pack("{so ss ss}", "toolCallId",
			  count > 1 ? json_textf("%s#%lld", id, (long long)count) : json_string(id),
			  "name", name, "status", "pending");
	json_t *call = json_pack("{ss so}", "id", id, "shown", shown);

	if (!updates->open_calls) {
		updates->open_calls = json_array();
		updates->id_counts = json_object();
	}
	json_object_set_new(updates->id_counts, id, json_integer(count));
	json_array_append_new(updates->open_calls, call);
	describe(updates, shown, arguments, is_live);
	updates_send_new(updates, "tool_call", json_incref(shown));
	return call;
}

static struct span id_at(const struct updates *updates, size_t at)
{
	return json_span(json_object_get(json_array_get(updates->open_calls, at), "id"));
}

static struct span id_in(const json_t *record)
{
	return json_span(json_object_get(record, "toolCallId"));
}

/* The position of the oldest open call with this id, or the number of calls. */
static size_t find_call(const struct updates *updates, struct span id)
{
	size_t at = 0;

	while (at < json_array_size(updates->open_calls) && !span_equal(id_at(updates, at), id))
		at++;
	return at;
}

/* A result (optional) replaces the call's content, unless that is a diff which still holds. */
static void update_call(struct updates *updates, size_t at, const char *status,
			const json_t *result)
{
	const json_t *shown = json_object_get(json_array_get(updates->open_calls, at), "shown");
	bool has_failed = !strcmp(status, "failed");

	if (!shown)
		return;
	json_t *update = json_pack("{sO ss}", "toolCallId", json_object_get(shown, "toolCallId"),
				   "status", status);
	json_t *blocks = blocks_of(result), *content = json_array();
	for (size_t i = 0; i < json_array_size(blocks); i++)
		json_array_append_new(content, json_pack("{ss sO}", "type", "content", "content",
							 json_array_get(blocks, i)));
	json_t *diffs = has_failed ? NULL : json_object_get(shown, "content");
	if (result)
		json_object_set(update, "content", diffs ? diffs : content);
	updates_send_new(updates, "tool_call_update", update);
	if (has_failed || !strcmp(status, "completed"))
		json_array_remove(updates->open_calls, at);
	json_decref(blocks);
	json_decref(content);
}

/* The calls of a sub-agent that the editor was asked about, as "ID/...", end with the sub-agent. */
static void end_call(struct updates *updates, const json_t *record, const json_t *result)
{
	const char *status = json_get_flag(record, "isError") ? "failed" : "completed";
	char *inner = xformat("%s/", json_get_string(record, "toolCallId", ""));

	for (size_t i = json_array_size(updates->open_calls); i--;)
		if (span_starts_with(id_at(updates, i), inner))
			update_call(updates, i, status, NULL);
	update_call(updates, find_call(updates, id_in(record)), status, result);
	free(inner);
}

void updates_end_calls(struct updates *updates)
{
	while (json_array_size(updates->open_calls))
		update_call(updates, 0, "failed", NULL);
}

json_t *updates_wait_for(struct updates *updates, const json_t *pending)
{
	const char *id = json_get_string(pending, "toolCallId", ""), *suffix = strrchr(id, '@');
	json_t *arguments = json_object_get(pending, "args");
	json_t *call = json_array_get(updates->open_calls, find_call(updates, span_of(id)));

	/* pi-ctl adds a suffix to an id that the session has had before. */
	if (!call && suffix)
		call = json_array_get(
			updates->open_calls,
			find_call(updates, (struct span){ id, (size_t)(suffix - id) }));
	/* A sub-agent's call has not been announced. */
	if (!call)
		call = announce(updates, id, json_get_string(pending, "toolName", ""), arguments,
				true);
	json_t *shown = json_object_get(call, "shown");
	describe(updates, shown, arguments, true);
	updates_send_new(updates, "tool_call_update", json_incref(shown));
	return shown;
}

void updates_reject(struct updates *updates, const json_t *pending)
{
	if (json_object_get(pending, "sessionFile"))
		update_call(updates, find_call(updates, id_in(pending)), "failed", NULL);
}

static double number(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

/* Sends what did not come as deltas, and announces the calls. */
static void take_reply(struct updates *updates, const json_t *reply, bool is_live)
{
	const json_t *content = json_object_get(reply, "content");
	size_t index;
	json_t *block;

	updates_end_calls(updates);
	json_array_foreach (content, index, block)
		if (!updates->streamed_thinking)
			send_text(updates, "agent_thought_chunk",
				  json_object_get(block, "thinking"));
	if (!updates->streamed_text)
		send_blocks(updates, "agent_message_chunk", reply);
	updates->streamed_text = updates->streamed_thinking = false;
	json_array_foreach (content, index, block)
		if (json_member_is(block, "type", "toolCall") && !message_failed(reply))
			announce(updates, json_get_string(block, "id", ""),
				 json_get_string(block, "name", ""),
				 json_object_get(block, "arguments"), is_live);
}

/* The news of a background command's end is no user's, so it is shown as a call. */
static void show_background(struct updates *updates, const json_t *message)
{
	const json_t *about = json_object_get(message, "background");

	announce(updates, json_get_string(about, "toolCallId", ""),
		 json_get_string(message, "from", "background"), NULL, false);
	end_call(updates, about, message);
}

void updates_replay(struct updates *updates, const json_t *message)
{
	if (json_object_get(message, "background"))
		show_background(updates, message);
	else if (json_member_is(message, "role", "user"))
		send_blocks(updates, "user_message_chunk", message);
	else if (json_member_is(message, "role", "assistant"))
		take_reply(updates, message, false);
	else if (json_member_is(message, "role", "toolResult"))
		end_call(updates, message, message);
}

static void on_message_end(struct updates *updates, const json_t *event)
{
	const json_t *message = json_object_get(event, "message");
	const json_t *usage = json_object_get(message, "usage");
	double tokens = number(usage, "input") + number(usage, "cacheRead") +
			number(usage, "cacheWrite") + number(usage, "output");

	updates->cost += number(json_object_get(usage, "cost"), "total");
	if (json_member_is(message, "role", "assistant")) {
		take_reply(updates, message, true);
		if (tokens > 0)
			updates_usage(updates, tokens);
	} else if (updates->expects_prompt && json_member_is(message, "role", "user") &&
		   !json_object_get(message, "from")) {
		updates->expects_prompt = false;
	} else {
		updates_replay(updates, message);
	}
}

static void on_delta(struct updates *updates, const json_t *event)
{
	const json_t *stream = json_object_get(event, "assistantMessageEvent");
	bool is_text = json_member_is(stream, "type", "text_delta");
	bool is_thinking = json_member_is(stream, "type", "thinking_delta");

	if (is_text || is_thinking)
		send_text(updates, is_text ? "agent_message_chunk" : "agent_thought_chunk",
			  json_object_get(stream, "delta"));
	updates->streamed_text |= is_text;
	updates->streamed_thinking |= is_thinking;
}

static void on_call_progress(struct updates *updates, const json_t *event)
{
	update_call(updates, find_call(updates, id_in(event)), "in_progress",
		    json_object_get(event, "partialResult"));
}

static void on_call_end(struct updates *updates, const json_t *event)
{
	end_call(updates, event, json_object_get(event, "result"));
}

static void on_retry(struct updates *updates, const json_t *event)
{
	notify(updates, "The request failed, and is tried again",
	       json_get_string(event, "errorMessage", NULL));
}

static void on_fallback(struct updates *updates, const json_t *event)
{
	char *title = xformat("%s takes over", json_get_string(event, "to", "Another model"));

	notify(updates, title, json_get_string(event, "errorMessage", NULL));
	free(title);
}

static void on_compaction(struct updates *updates, const json_t *event)
{
	struct span summary =
		json_span(json_object_get(json_object_get(event, "result"), "summary"));
	bool starts = json_member_is(event, "type", "compaction_start");
	const char *status = starts                            ? "in_progress"
			     : summary.data                    ? "completed"
			     : json_get_flag(event, "aborted") ? "cancelled"
							       : "failed";

	if (starts)
		updates->compaction_id = clock_wall_ms();
	if (editor_shows(updates, "compaction"))
		updates_send_new(updates, "compaction_update",
				 json_pack("{so ss so* ss*}", "compactionId",
					   json_textf("%lld", (long long)updates->compaction_id),
					   "status", status, "summary",
					   summary.data ? message_text_content(summary) : NULL,
					   "error", json_get_string(event, "errorMessage", NULL)));
}

void updates_take_event(struct updates *updates, const json_t *event)
{
	static const struct {
		const char *type;
		void (*take)(struct updates *updates, const json_t *event);
	} handlers[] = {
		{ "message_update", on_delta },
		{ "message_end", on_message_end },
		{ "tool_execution_start", on_call_progress },
		{ "tool_execution_update", on_call_progress },
		{ "tool_execution_end", on_call_end },
		{ "auto_retry_start", on_retry },
		{ "model_fallback", on_fallback },
		{ "compaction_start", on_compaction },
		{ "compaction_end", on_compaction },
	};

	for (size_t i = 0; i < COUNT_OF(handlers); i++)
		if (json_member_is(event, "type", handlers[i].type))
			handlers[i].take(updates, event);
}

void updates_release(struct updates *updates)
{
	json_decref(updates->open_calls);
	json_decref(updates->id_counts);
}
