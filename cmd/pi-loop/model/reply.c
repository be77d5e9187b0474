#include "model/reply.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "message/message.h"
#include "message/usage.h"
#include "json/scan.h"

enum { BLOCK_COUNT_MAX = 65536 };

static struct partial_block *block_at(struct partial *partial, struct span index, const char *type)
{
	int64_t at = scan_integer(index, 0);

	if (at < 0 || at >= BLOCK_COUNT_MAX)
		return NULL;
	while (partial->count <= (size_t)at) {
		partial->blocks = xgrow(partial->blocks, partial->count, sizeof(*partial->blocks));
		partial->blocks[partial->count++] = (struct partial_block){ 0 };
	}
	struct partial_block *block = &partial->blocks[at];
	if (block->type != type && (!block->type || strcmp(block->type, type) != 0))
		buf_clear(&block->json);
	block->type = type;
	return block;
}

void partial_add_delta(struct partial *partial, struct span index, const char *type,
		       struct span delta)
{
	struct partial_block *block =
		scan_type(delta) == '"' ? block_at(partial, index, type) : NULL;

	if (block)
		buf_add(&block->json, (struct span){ delta.data + 1, delta.len - 2 });
}

void partial_add_call(struct partial *partial, struct span index, struct span call)
{
	struct partial_block *block =
		scan_type(call) == '{' ? block_at(partial, index, "toolCall") : NULL;

	if (block) {
		buf_clear(&block->json);
		buf_add(&block->json, call);
	}
}

static json_t *parse_block(const struct partial_block *block)
{
	struct buf text = { 0 };

	if (!strcmp(block->type, "toolCall"))
		return json_parse(buf_span(&block->json), NULL);
	buf_printf(&text, "{\"type\":\"%s\",\"%s\":\"%s\"}", block->type, block->type,
		   buf_text(&block->json));
	json_t *parsed = json_parse(buf_span(&text), NULL);
	buf_release(&text);
	return parsed;
}

json_t *partial_message(const struct partial *partial)
{
	json_t *message = json_pack("{s:s}", "role", "assistant");
	json_t *content = json_array();

	for (size_t i = 0; i < partial->count; i++)
		if (partial->blocks[i].type)
			json_array_append_new(content, parse_block(&partial->blocks[i]));
	json_object_set_new(message, "content", content);
	json_object_set_new(message, "stopReason", json_string("pending"));
	json_object_update_missing(message, partial->start);
	json_set_default_new(message, "usage", message_empty_usage());
	json_set_default_new(message, "timestamp", json_integer(clock_wall_ms()));
	return message;
}

void partial_forget_blocks(struct partial *partial)
{
	for (size_t i = 0; i < partial->count; i++)
		buf_release(&partial->blocks[i].json);
	free(partial->blocks);
	*partial = (struct partial){ .start = partial->start };
}

void partial_release(struct partial *partial)
{
	partial_forget_blocks(partial);
	json_decref(partial->start);
	*partial = (struct partial){ 0 };
}

/* Results find their calls by id, so each call needs one of its own. */
static void complete_calls(const json_t *reply)
{
	static unsigned made_up;
	json_t *calls = message_calls(reply), *ids = json_object();
	size_t index;
	json_t *block;

	json_array_foreach (calls, index, block) {
		const char *id = json_get_string(block, "id", "");
		if (!*id || json_object_get(ids, id))
			json_object_set_new(
				block, "id",
				json_textf("call_%llx_%u", (long long)clock_wall_ms(), ++made_up));
		json_object_set_new(ids, json_get_string(block, "id", ""), json_null());
		if (!json_get_string(block, "name", NULL))
			json_object_set_new(block, "name", json_string(""));
		json_set_default_new(block, "arguments", json_object());
	}
	json_decref(ids);
	json_decref(calls);
}

static void complete_usage(json_t *reply)
{
	json_t *usage = message_empty_usage();
	json_t *given = json_object_get(reply, "usage");

	json_object_update_recursive(usage, given);
	if (!json_object_get(given, "totalTokens"))
		json_object_set_new(usage, "totalTokens", json_real(usage_tokens(usage)));
	json_object_set_new(reply, "usage", usage);
}

static const char *stop_reason_of(const json_t *record, const json_t *reply)
{
	const char *said =
		json_get_string(reply, "stopReason", json_get_string(record, "reason", ""));

	if (json_member_is(record, "type", "error"))
		return strcmp(said, "aborted") ? "error" : said;
	if (is_one_of(said, "stop|length|toolUse|error|aborted"))
		return said;
	return message_has_call(reply, NULL) ? "toolUse" : "stop";
}

json_t *reply_from_record(json_t *record, const struct partial *partial, struct buf *error)
{
	bool is_error = json_member_is(record, "type", "error");
	json_t *given = json_object_get(record, is_error ? "error" : "message");
	json_t *reply = json_is_object(given) ? json_incref(given) : json_object();
	bool usable = json_is_object(given) || is_error || (!given && partial->count);

	if (!json_object_get(reply, "content")) {
		json_t *streamed = partial_message(partial);
		json_object_set(reply, "content", json_object_get(streamed, "content"));
		json_decref(streamed);
	}
	if (!usable || !message_tidy_content(reply)) {
		buf_add_text(error, "the llm stage ended its reply without a usable \"message\"; "
				    "see pi-stages(7)");
		json_decref(reply);
		return NULL;
	}
	json_object_set_new(reply, "role", json_string("assistant"));
	complete_calls(reply);
	json_object_set_new(reply, "stopReason", json_string(stop_reason_of(record, reply)));
	if (message_failed(reply) && !*json_get_string(reply, "errorMessage", ""))
		json_object_set_new(
			reply, "errorMessage",
			json_is_string(given)
				? json_incref(given)
				: json_string("the llm stage reported an error without a message"));
	complete_usage(reply);
	json_set_default_new(reply, "timestamp", json_integer(clock_wall_ms()));
	return reply;
}

json_t *reply_merge_lines_new(json_t *earlier, json_t *later)
{
	json_t *usage = message_empty_usage();

	if (!usage_is_free_failure(earlier))
		usage_add(usage, usage_on_line(earlier));
	if (!usage_is_free_failure(later))
		usage_add(usage, usage_on_line(later));
	if (!json_member_is(earlier, "type", "error")) {
		json_decref(later);
		later = json_pack("{s:s, s:{s:s}}", "type", "error", "error", "errorMessage",
				  "the llm stage replied twice to one request; see pi-stages(7)");
	}
	bool failed = json_member_is(later, "type", "error");

	json_object_del(usage, "totalTokens");
	json_object_set_new(json_object_get(later, failed ? "error" : "message"), "usage", usage);
	json_decref(earlier);
	return later;
}

bool reply_fail_if_empty(json_t *reply)
{
	size_t index;
	json_t *block;

	if (message_failed(reply) || json_member_is(reply, "stopReason", "length"))
		return false;
	json_array_foreach (json_object_get(reply, "content"), index, block)
		if (json_member_is(block, "type", "text")
			    ? span_trim(json_span(json_object_get(block, "text"))).len
			    : !json_member_is(block, "type", "thinking"))
			return false;
	json_object_set_new(reply, "stopReason", json_string("error"));
	json_object_set_new(
		reply, "errorMessage",
		json_string("the model's reply was empty: it held no answer and no call"));
	return true;
}

json_t *reply_cut_short(const struct partial *partial, const char *stop_reason, const char *why)
{
	json_t *reply = partial_message(partial);

	json_object_set_new(reply, "stopReason", json_string(stop_reason));
	json_object_set_new(reply, "errorMessage", json_text(span_of(why)));
	return reply;
}
