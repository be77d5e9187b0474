/* Streams of openai-responses. The finished item replaces what its deltas said. */
#include "stream/reply.h"
#include "wire/wire.h"

/* Some hosts change item ids, so the index comes first. Others send no index. */
static struct block *find_block(const struct reply *reply, enum block_kind kind, int64_t key,
				struct span item_id)
{
	if (key == NO_KEY && string_is_set(item_id))
		for (struct block *block = reply->newest; block; block = block->older)
			if (block->kind == kind && !block->ended &&
			    span_equal(buf_span(&block->item), item_id))
				return block;
	return reply_find(reply, kind, key);
}

static bool kind_of(struct span item, enum block_kind *kind)
{
	struct span type = scan_member(item, "type");

	*kind = scan_string_is(type, "message")     ? BLOCK_TEXT
		: scan_string_is(type, "reasoning") ? BLOCK_THINKING
						    : BLOCK_CALL;
	return *kind != BLOCK_CALL || scan_string_is(type, "function_call");
}

static struct span name_of(struct span item)
{
	struct span id = scan_member(item, "id");
	return string_is_set(id) ? id : scan_member(item, "call_id");
}

/* Results need the call_id and replay needs the item's id, so a call's id is "call_id|id". */
static void name_call(struct reply *reply, struct block *call, struct span item)
{
	struct span call_id = scan_member(item, "call_id"), id = scan_member(item, "id");

	if (string_is_set(call_id)) {
		buf_clear(&call->id);
		emit(&call->id, string_is_set(id) ? "%c|%c" : "%c", call_id, id);
	}
	reply_name_call(reply, call, id, scan_member(item, "name"));
}

static struct block *add_item(struct reply *reply, enum block_kind kind, int64_t key,
			      struct span item)
{
	struct block *block = reply_open(reply, kind, key);

	buf_add(&block->item, name_of(item));
	if (kind == BLOCK_CALL)
		name_call(reply, block, item);
	return block;
}

static void join_texts(struct buf *out, struct span parts, const char *separator)
{
	for (struct span part = NO_SPAN; scan_next_element(parts, &part);)
		emit(out, "%j%c%c", span_of(out->len ? separator : ""), scan_member(part, "text"),
		     scan_member(part, "refusal"));
}

static void settle_text(struct reply *reply, struct block *block, struct span item)
{
	struct span arguments = scan_member(item, "arguments");
	struct buf text = { 0 }, quoted = { 0 };

	join_texts(&text, scan_member(item, "summary"), "\\n\\n");
	if (!text.len)
		join_texts(&text, scan_member(item, "content"),
			   block->kind == BLOCK_TEXT ? "" : "\\n\\n");
	if (scan_type(arguments) == '{')
		json_add_escaped(&text, arguments);
	buf_add(&text, string_content(arguments));
	/* Text that began with a think tag is already split over two blocks. */
	bool is_parted =
		block == reply->first_text && (reply->tags.closing || reply->tags.held.len);
	if (!block->text.len && !is_parted) {
		emit(&quoted, "'%j'", buf_span(&text));
		reply_append(reply, block, buf_span(&quoted));
	} else if (text.len && !is_parted) {
		buf_clear(&block->text);
		buf_add(&block->text, buf_span(&text));
	}
	buf_release(&text);
	buf_release(&quoted);
}

static void sign_text(struct block *block, struct span item)
{
	struct span id = scan_member(item, "id"), phase = scan_member(item, "phase");
	struct buf signature = { 0 };

	if (!string_is_set(id))
		return;
	emit(&signature, string_is_set(phase) ? "{'v':1,'id':%j,'phase':%j}" : "{'v':1,'id':%j}",
	     id, phase);
	json_add_escaped(&block->signature, buf_span(&signature));
	buf_release(&signature);
}

static void finish_item(struct reply *reply, enum block_kind kind, int64_t key, struct span item)
{
	struct block *block = find_block(reply, kind, key, name_of(item));

	if (!block)
		block = add_item(reply, kind, key, item);
	if (kind == BLOCK_CALL)
		name_call(reply, block, item);
	else if (kind == BLOCK_TEXT)
		sign_text(block, item);
	else
		json_add_escaped(&block->signature, item);
	settle_text(reply, block, item);
	reply_end(reply, block);
}

/* Azure may give the encrypted reasoning only in the finished response. */
static void sign_late(struct reply *reply, struct span output)
{
	for (struct span item = NO_SPAN; scan_next_element(output, &item);) {
		if (!string_is_set(scan_member(item, "encrypted_content")))
			continue;
		for (struct block *block = reply->newest; block; block = block->older) {
			if (block->kind != BLOCK_THINKING ||
			    !span_equal(buf_span(&block->item), name_of(item)))
				continue;
			buf_clear(&block->signature);
			json_add_escaped(&block->signature, item);
		}
	}
}

/* For a host that streamed no item of some kind. Thinking can't be put before what has come. */
static void read_whole_output(struct reply *reply, struct span output)
{
	bool streamed[BLOCK_CALL + 1] = { [BLOCK_THINKING] = reply->newest };
	enum block_kind kind;

	for (const struct block *block = reply->newest; block; block = block->older)
		streamed[block->kind] = true;
	for (struct span item = NO_SPAN; scan_next_element(output, &item);)
		if (kind_of(item, &kind) && !streamed[kind])
			finish_item(reply, kind, NO_KEY, item);
}

static void read_usage(struct usage *usage, struct span report)
{
	struct span details = scan_member(report, "input_tokens_details");

	usage->input_includes_cache = true;
	usage_update(&usage->input, scan_member(report, "input_tokens"));
	usage_update(&usage->output, scan_member(report, "output_tokens"));
	usage_update(&usage->cache_read, scan_member(details, "cached_tokens"));
	usage_update(&usage->cache_write, scan_member(details, "cache_write_tokens"));
}

static void finish_response(struct reply *reply, struct span type, struct span response)
{
	struct span status = scan_member(response, "status"),
		    error = scan_member(response, "error");
	struct span reason = scan_member(scan_member(response, "incomplete_details"), "reason");

	reply->complete = true;
	reply_set_id(reply, scan_member(response, "id"));
	read_usage(&reply->usage, scan_member(response, "usage"));
	usage_set_tier(&reply->usage, scan_member(response, "service_tier"), reply->model->id);
	sign_late(reply, scan_member(response, "output"));
	if (failure_is_told(error))
		failure_read(&reply->failure, 0, error);
	else if (string_is_set(reason))
		reply_stop(reply, reason, NO_SPAN);
	else if (!scan_string_is(type, "response.completed") || scan_string_is(status, "failed") ||
		 scan_string_is(status, "incomplete"))
		failure_set(&reply->failure, FAILURE_TRANSIENT,
			    "the response failed, with no reason given");
	else if (reply_find(reply, BLOCK_CALL, NO_KEY))
		failure_set(&reply->failure, FAILURE_TRANSIENT,
			    "the response ended inside a tool call");
	read_whole_output(reply, scan_member(response, "output"));
}

static const struct delta_event {
	const char *type;
	enum block_kind kind;
} delta_events[] = {
	{ "response.output_text.delta", BLOCK_TEXT },
	{ "response.function_call_arguments.delta", BLOCK_CALL },
	{ "response.reasoning_summary_text.delta", BLOCK_THINKING },
	{ "response.reasoning_text.delta", BLOCK_THINKING },
	{ "response.refusal.delta", BLOCK_TEXT },
};

static void read_other_event(struct reply *reply, struct span type, int64_t key, struct span event)
{
	struct span item = scan_member(event, "item");
	enum block_kind kind;

	if (scan_string_is(type, "response.output_item.added") && kind_of(item, &kind)) {
		add_item(reply, kind, key, item);
	} else if (scan_string_is(type, "response.output_item.done") && kind_of(item, &kind)) {
		finish_item(reply, kind, key, item);
	} else if (scan_string_is(type, "response.reasoning_summary_part.added")) {
		struct block *block = reply_find(reply, BLOCK_THINKING, key);
		if (block && block->text.len)
			reply_append(reply, block, span_of("\"\\n\\n\""));
	} else if (scan_string_is(type, "response.completed") ||
		   scan_string_is(type, "response.incomplete") ||
		   scan_string_is(type, "response.failed")) {
		finish_response(reply, type, scan_member(event, "response"));
	} else if (scan_string_is(type, "error") || failure_is_told(scan_member(event, "error"))) {
		failure_read(&reply->failure, 0, event);
	}
}

void responses_decode(struct reply *reply, struct span event)
{
	enum { TYPE, OUTPUT_INDEX, ITEM_ID, DELTA };
	static const char *const names[] = { "type", "output_index", "item_id", "delta" };
	struct span found[COUNT_OF(names)];

	scan_members(event, COUNT_OF(names), names, found);
	int64_t key = scan_integer(found[OUTPUT_INDEX], NO_KEY);
	for (size_t i = 0; found[DELTA].data && i < COUNT_OF(delta_events); i++) {
		enum block_kind kind = delta_events[i].kind;

		if (!scan_string_is(found[TYPE], delta_events[i].type))
			continue;
		struct block *block = find_block(reply, kind, key, found[ITEM_ID]);
		reply_append(reply, block ? block : reply_open(reply, kind, key), found[DELTA]);
		return;
	}
	read_other_event(reply, found[TYPE], key, event);
}
