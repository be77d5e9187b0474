/* Streams of google-generative-ai. They have no last event: the last finishReason counts. */
#include "stream/reply.h"
#include "wire/wire.h"

static void read_usage(struct usage *usage, struct span report)
{
	enum { PROMPT, CACHED, CANDIDATES, THOUGHTS };
	static const char *const names[] = { "promptTokenCount", "cachedContentTokenCount",
					     "candidatesTokenCount", "thoughtsTokenCount" };
	struct span found[COUNT_OF(names)];
	int64_t answer = usage->output - usage->thinking;

	scan_members(report, COUNT_OF(names), names, found);
	usage->input_includes_cache = true;
	usage_update(&usage->input, found[PROMPT]);
	usage_update(&usage->cache_read, found[CACHED]);
	usage_update(&answer, found[CANDIDATES]);
	usage_update(&usage->thinking, found[THOUGHTS]);
	usage->output = answer + usage->thinking;
}

/* Consecutive parts of one kind are one block, as long as it can hold their signatures. */
static void read_text(struct reply *reply, enum block_kind kind, struct span text,
		      struct span signature)
{
	struct block *block = reply->newest;
	bool is_signed = string_is_set(signature);

	if (!string_is_set(text) && !is_signed)
		return;
	if (!block || block->ended || block->kind != kind || (is_signed && block->signature.len)) {
		reply_end(reply, block);
		block = reply_open(reply, kind, NO_KEY);
	}
	reply_append(reply, block, text);
	reply_sign(reply, block, signature);
}

static void read_call(struct reply *reply, struct span call, struct span signature)
{
	reply_end(reply, reply->newest);
	struct block *block = reply_open(reply, BLOCK_CALL, NO_KEY);

	reply_name_call(reply, block, scan_member(call, "id"), scan_member(call, "name"));
	reply_append_object(reply, block, scan_member(call, "args"));
	reply_sign(reply, block, signature);
	reply_end(reply, block);
}

static void read_part(struct reply *reply, struct span part)
{
	enum { TEXT, THOUGHT, SIGNATURE, CALL };
	static const char *const names[] = { "text", "thought", "thoughtSignature",
					     "functionCall" };
	struct span found[COUNT_OF(names)];

	scan_members(part, COUNT_OF(names), names, found);
	if (scan_type(found[CALL]) == '{')
		read_call(reply, found[CALL], found[SIGNATURE]);
	else if (found[TEXT].data)
		read_text(reply, scan_type(found[THOUGHT]) == 't' ? BLOCK_THINKING : BLOCK_TEXT,
			  found[TEXT], found[SIGNATURE]);
}

void gemini_decode(struct reply *reply, struct span event)
{
	enum { CANDIDATES, USAGE, ID, FEEDBACK, ERROR };
	enum { CONTENT, FINISH_REASON };
	static const char *const names[] = { "candidates", "usageMetadata", "responseId",
					     "promptFeedback", "error" };
	static const char *const candidate_names[] = { "content", "finishReason" };
	struct span found[COUNT_OF(names)], candidate[COUNT_OF(candidate_names)], first = NO_SPAN;

	scan_members(event, COUNT_OF(names), names, found);
	scan_next_element(found[CANDIDATES], &first);
	scan_members(first, COUNT_OF(candidate_names), candidate_names, candidate);
	reply_set_id(reply, found[ID]);
	if (found[USAGE].data)
		read_usage(&reply->usage, found[USAGE]);

	struct span parts = scan_member(candidate[CONTENT], "parts");
	for (struct span part = NO_SPAN; scan_next_element(parts, &part);)
		read_part(reply, part);

	struct span blocked = string_content(scan_member(found[FEEDBACK], "blockReason"));
	if (failure_is_told(found[ERROR]))
		failure_read(&reply->failure, 0, event);
	else if (blocked.len)
		failure_set(&reply->failure, FAILURE_FINAL, "the prompt was blocked: %.*s",
			    (int)blocked.len, blocked.data);
	if (string_is_set(candidate[FINISH_REASON])) {
		reply->stop = STOP_NONE;
		reply_stop(reply, candidate[FINISH_REASON], scan_member(first, "finishMessage"));
	}
}
