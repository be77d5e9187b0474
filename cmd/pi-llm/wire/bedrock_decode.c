/* Streams of bedrock-converse-stream. The framing gives each event as {"TYPE": PAYLOAD}. */
#include "base/base64.h"
#include "stream/reply.h"
#include "wire/wire.h"

/* Each piece is in base 64 by itself. They are joined as bytes: what is left over from the last
 * group of three is taken off the signature again, and encoded with the new piece. */
static void add_redacted(struct reply *reply, struct block *block, struct span piece)
{
	struct buf text = { 0 }, bytes = { 0 }, *signature = &block->signature;

	if (!block->redacted && !block->text.len)
		buf_add_text(&block->text, "[Reasoning redacted]");
	if (!block->redacted)
		buf_clear(signature);
	block->redacted = true;
	if (signature->len) {
		base64_decode(&bytes, span_from(buf_span(signature), signature->len - 4));
		buf_set_len(signature, signature->len - 4);
	}
	scan_add_string(&text, piece);
	base64_decode(&bytes, buf_span(&text));
	buf_clear(&text);
	buf_add_char(&text, '"');
	base64_encode(&text, buf_span(&bytes));
	buf_add_char(&text, '"');
	reply_sign(reply, block, buf_span(&text));
	buf_release(&text);
	buf_release(&bytes);
}

static void read_thinking(struct reply *reply, struct block *block, struct span delta)
{
	reply_append(reply, block, scan_member(delta, "text"));
	if (string_is_set(scan_member(delta, "redactedContent")))
		add_redacted(reply, block, scan_member(delta, "redactedContent"));
	if (!block->redacted)
		reply_sign(reply, block, scan_member(delta, "signature"));
}

/* Only a call is announced. Any other block starts with its first delta. */
static void read_delta(struct reply *reply, int64_t key, struct span delta)
{
	enum { TEXT, CALL, THINKING };
	static const char *const names[] = { "text", "toolUse", "reasoningContent" };
	struct span found[COUNT_OF(names)];

	scan_members(delta, COUNT_OF(names), names, found);
	if (string_is_set(found[TEXT]))
		reply_append(reply, reply_block(reply, BLOCK_TEXT, key), found[TEXT]);
	if (found[CALL].data)
		reply_append(reply, reply_find(reply, BLOCK_CALL, key),
			     scan_member(found[CALL], "input"));
	if (found[THINKING].data)
		read_thinking(reply, reply_block(reply, BLOCK_THINKING, key), found[THINKING]);
}

static void read_usage(struct usage *usage, struct span report)
{
	usage_update(&usage->input, scan_member(report, "inputTokens"));
	usage_update(&usage->output, scan_member(report, "outputTokens"));
	usage_update(&usage->cache_read, scan_member(report, "cacheReadInputTokens"));
	usage_update(&usage->cache_write, scan_member(report, "cacheWriteInputTokens"));
	for (struct span detail = NO_SPAN;
	     scan_next_element(scan_member(report, "cacheDetails"), &detail);) {
		usage->writes_are_for_an_hour = false;
		if (scan_string_is(scan_member(detail, "ttl"), "1h"))
			usage_update(&usage->cache_write_hour, scan_member(detail, "inputTokens"));
	}
}

static int64_t key_of(struct span event)
{
	return scan_integer(scan_member(event, "contentBlockIndex"), NO_KEY);
}

void bedrock_decode(struct reply *reply, struct span event)
{
	enum { DELTA, START, STOP, MESSAGE_STOP, METADATA };
	static const char *const names[] = { "contentBlockDelta", "contentBlockStart",
					     "contentBlockStop", "messageStop", "metadata" };
	struct span found[COUNT_OF(names)];

	scan_members(event, COUNT_OF(names), names, found);
	struct span call = scan_member(scan_member(found[START], "start"), "toolUse");
	struct span reason = scan_member(found[MESSAGE_STOP], "stopReason");

	if (found[DELTA].data) {
		read_delta(reply, key_of(found[DELTA]), scan_member(found[DELTA], "delta"));
	} else if (call.data) {
		reply_name_call(reply, reply_open(reply, BLOCK_CALL, key_of(found[START])),
				scan_member(call, "toolUseId"), scan_member(call, "name"));
	} else if (found[STOP].data) {
		for (enum block_kind kind = BLOCK_TEXT; kind <= BLOCK_CALL; kind++)
			reply_end(reply, reply_find(reply, kind, key_of(found[STOP])));
	} else if (scan_string_is(reason, "model_context_window_exceeded") ||
		   scan_string_is(reason, "MODEL_CONTEXT_WINDOW_EXCEEDED")) {
		reply->stop = STOP_LENGTH;
	} else if (reason.data) {
		reply_stop(reply, reason, NO_SPAN);
	} else if (found[METADATA].data) {
		read_usage(&reply->usage, scan_member(found[METADATA], "usage"));
		reply->complete = reply->stop;
	}
}
