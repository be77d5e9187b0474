/* Streams of anthropic-messages. Blocks of server-side tools are skipped, with their deltas. */
#include "stream/reply.h"
#include "wire/wire.h"

static void read_usage(struct usage *usage, struct span report)
{
	usage_update(&usage->input, scan_member(report, "input_tokens"));
	usage_update(&usage->output, scan_member(report, "output_tokens"));
	usage_update(&usage->cache_read, scan_member(report, "cache_read_input_tokens"));
	usage_update(&usage->cache_write, scan_member(report, "cache_creation_input_tokens"));
	usage->writes_are_for_an_hour &= scan_type(scan_member(report, "cache_creation")) != '{';
	usage_update(&usage->cache_write_hour, scan_member(scan_member(report, "cache_creation"),
							   "ephemeral_1h_input_tokens"));
}

static void start_block(struct reply *reply, int64_t key, struct span content)
{
	struct span type = scan_member(content, "type");
	struct block *block;

	if (scan_string_is(type, "text")) {
		reply_append(reply, reply_open(reply, BLOCK_TEXT, key),
			     scan_member(content, "text"));
	} else if (scan_string_is(type, "thinking")) {
		block = reply_open(reply, BLOCK_THINKING, key);
		reply_append(reply, block, scan_member(content, "thinking"));
		reply_sign(reply, block, scan_member(content, "signature"));
	} else if (scan_string_is(type, "redacted_thinking")) {
		block = reply_open(reply, BLOCK_THINKING, key);
		block->redacted = true;
		buf_add_text(&block->text, "[Reasoning redacted]");
		reply_sign(reply, block, scan_member(content, "data"));
	} else if (scan_string_is(type, "tool_use")) {
		block = reply_open(reply, BLOCK_CALL, key);
		buf_add(&block->item, scan_member(content, "input"));
		reply_name_call(reply, block, scan_member(content, "id"),
				scan_member(content, "name"));
	}
}

static void read_delta(struct reply *reply, int64_t key, struct span delta)
{
	enum { TEXT, THINKING, PARTIAL_JSON, SIGNATURE };
	static const char *const names[] = { "text", "thinking", "partial_json", "signature" };
	struct span found[COUNT_OF(names)];
	struct block *block;

	scan_members(delta, COUNT_OF(names), names, found);
	if (found[TEXT].data)
		reply_append(reply, reply_find(reply, BLOCK_TEXT, key), found[TEXT]);
	if (found[THINKING].data)
		reply_append(reply, reply_find(reply, BLOCK_THINKING, key), found[THINKING]);
	if (found[PARTIAL_JSON].data)
		reply_append(reply, reply_find(reply, BLOCK_CALL, key), found[PARTIAL_JSON]);
	if (found[SIGNATURE].data && (block = reply_find(reply, BLOCK_THINKING, key)))
		reply_sign(reply, block, found[SIGNATURE]);
}

/* The input of a call's first event counts only if no fragments followed. */
static void take_first_input(struct reply *reply, struct block *block)
{
	if (block && block->kind == BLOCK_CALL && !block->ended && !block->text.len)
		reply_append_object(reply, block, buf_span(&block->item));
}

static void stop_block(struct reply *reply, int64_t key)
{
	struct block *block = reply->newest;

	while (block && (block->key != key || block->ended))
		block = block->older;
	take_first_input(reply, block);
	reply_end(reply, block);
}

void anthropic_decode(struct reply *reply, struct span event)
{
	enum { TYPE, INDEX, DELTA };
	static const char *const names[] = { "type", "index", "delta" };
	struct span found[COUNT_OF(names)];

	scan_members(event, COUNT_OF(names), names, found);
	int64_t key = scan_integer(found[INDEX], NO_KEY);
	if (scan_string_is(found[TYPE], "content_block_delta")) {
		read_delta(reply, key, found[DELTA]);
	} else if (scan_string_is(found[TYPE], "content_block_start")) {
		start_block(reply, key, scan_member(event, "content_block"));
	} else if (scan_string_is(found[TYPE], "content_block_stop")) {
		stop_block(reply, key);
	} else if (scan_string_is(found[TYPE], "message_start")) {
		struct span message = scan_member(event, "message");
		reply_set_id(reply, scan_member(message, "id"));
		read_usage(&reply->usage, scan_member(message, "usage"));
	} else if (scan_string_is(found[TYPE], "message_delta")) {
		read_usage(&reply->usage, scan_member(event, "usage"));
		reply_stop(reply, scan_member(found[DELTA], "stop_reason"),
			   scan_member(scan_member(found[DELTA], "stop_details"), "explanation"));
	} else if (scan_string_is(found[TYPE], "message_stop")) {
		for (struct block *block = reply->newest; block; block = block->older)
			take_first_input(reply, block);
		reply->complete = true;
	} else if (scan_string_is(found[TYPE], "error") ||
		   failure_is_told(scan_member(event, "error"))) {
		failure_read(&reply->failure, 0, event);
	}
}
