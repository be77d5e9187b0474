#include "request/history.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/alloc.h"

enum { BYTES_PER_TOKEN = 4, IMAGE_TOKENS = 1600, MADE_UP_ID_LEN = 9, TOKENS_MAX = 1 << 30 };

enum { ROLE, CONTENT, TOOL_CALL_ID, IS_ERROR, STOP_REASON, PROVIDER, API, MODEL, USAGE, TIMESTAMP };

static const char *const message_members[] = {
	"role",     "content", "toolCallId", "isError", "stopReason",
	"provider", "api",     "model",      "usage",   "timestamp",
};

void history_init(struct history *history, const struct model *model)
{
	*history = (struct history){ .body.model = model, .wire_ids = json_object() };
}

static const struct encoder *encoder_of(const struct history *history)
{
	return history->body.model->wire->encoder;
}

static void count_tokens(struct history *history, const struct content *content)
{
	FOR_EACH_PART (part, content)
		history->at.tokens +=
			part->kind == PART_IMAGE
				? IMAGE_TOKENS
				: (int64_t)(part->text.len + part->arguments.len) / BYTES_PER_TOKEN;
}

static void encode_filler(struct history *history, const char *text,
			  void (*encode)(struct body *, const struct content *))
{
	struct content content = { 0 };

	content_add_text(&content, text);
	encode(&history->body, &content);
	content_release(&content);
}

static void read_input(const struct history *history, struct content *parts, struct span content)
{
	content_read(parts, content, model_has(history->body.model, TEXT_ONLY) ? 0 : READ_IMAGES);
}

static void encode_user(struct history *history, struct span content)
{
	struct content parts = { 0 };

	read_input(history, &parts, content);
	if (!parts.count)
		return;
	if (history->at.after_results && model_has(history->body.model, BRIDGE_AFTER_RESULTS))
		encode_filler(history, "\"(results received)\"", encoder_of(history)->assistant);
	history->at.after_results = false;
	encoder_of(history)->user(&history->body, &parts);
	count_tokens(history, &parts);
	content_release(&parts);
}

/* A held result is its error flag, as one byte, and then its content. */
static struct result read_result(struct history *history, size_t index)
{
	struct span held = buf_span(&history->results[index]);
	struct result result = { .call = &history->calls.items[index],
				 .is_error = !held.len || held.data[0] == 't' };

	if (held.len)
		read_input(history, &result.content, span_from(held, 1));
	else
		content_add_text(&result.content, "\"No result provided\"");
	if (!result.content.count)
		content_add_text(&result.content, "\"(no tool output)\"");
	count_tokens(history, &result.content);
	return result;
}

static void encode_open_turn(struct history *history)
{
	size_t count = history->calls.count;
	struct span rest = buf_span(&history->postponed), content;

	if (!count)
		return;
	struct result *results = xcalloc(count, sizeof(*results));
	for (size_t i = 0; i < count; i++)
		results[i] = read_result(history, i);
	encoder_of(history)->results(&history->body, results, count);
	history->at.after_results = true;
	for (size_t i = 0; i < count; i++)
		content_release(&results[i].content);
	free(results);
	while (span_next_line(&rest, &content))
		encode_user(history, content);
}

static void forget_open_turn(struct history *history)
{
	for (size_t i = 0; i < history->calls.count; i++)
		buf_release(&history->results[i]);
	free(history->results);
	free(history->assistant);
	content_release(&history->calls);
	buf_release(&history->postponed);
	history->results = NULL;
	history->assistant = NULL;
	history->unanswered = 0;
}

static void close_turn(struct history *history)
{
	encode_open_turn(history);
	forget_open_turn(history);
}

static bool id_is_acceptable(const struct history *history, struct span id, bool is_own)
{
	const struct encoder *encoder = encoder_of(history);
	bool strict = model_has(history->body.model, NINE_CHARACTER_IDS);
	bool trusted = is_own && !strict && !encoder->checks_own_ids;

	for (size_t i = 0; i < id.len; i++) {
		unsigned char byte = (unsigned char)id.data[i];
		if (trusted ? !isgraph(byte) || byte == '\\'
			    : !isalnum(byte) && (strict || (byte != '_' && byte != '-')))
			return false;
	}
	return strict ? id.len == MADE_UP_ID_LEN
		      : id.len && id.len <= (trusted ? CALL_ID_MAX : encoder->id_len_max);
}

/* Nine letters and digits suit everyone. The same inputs give the same id in every process. */
static void make_up_id(char *id, uint64_t serial)
{
	static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyz";

	memcpy(id, "call", 4);
	for (size_t i = MADE_UP_ID_LEN; i > 4; serial /= sizeof(digits) - 1)
		id[--i] = digits[serial % (sizeof(digits) - 1)];
	id[MADE_UP_ID_LEN] = '\0';
}

static void give_wire_id(struct history *history, struct part *call, bool is_own)
{
	struct span id = string_content(call->id);
	const char *bar = id.len ? memchr(id.data, '|', id.len) : NULL;
	uint64_t serial = json_object_size(history->wire_ids);

	if (bar) {
		call->item_id = is_own ? span_from(id, (size_t)(bar + 1 - id.data)) : NO_SPAN;
		id.len = (size_t)(bar - id.data);
	}
	if (id.len && id_is_acceptable(history, id, is_own))
		memcpy(call->wire_id, id.data, id.len);
	while (!call->wire_id[0] || json_object_get(history->wire_ids, call->wire_id)) {
		make_up_id(call->wire_id, serial++);
		call->item_id = NO_SPAN;
	}
	json_object_set_new_nocheck(history->wire_ids, call->wire_id, json_null());
}

/* Thinking that led to nothing is refused, and so is a message with nothing in it. */
static bool says_something(const struct content *content)
{
	FOR_EACH_PART (part, content)
		if (part->kind == PART_CALL ||
		    (part->kind == PART_TEXT && !string_is_blank(part->text)))
			return true;
	return false;
}

static void open_turn(struct history *history, const struct content *content)
{
	history->unanswered = content_count(content, PART_CALL);
	if (!history->unanswered)
		return;
	history->calls.items = xcalloc(history->unanswered, sizeof(struct part));
	history->results = xcalloc(history->unanswered, sizeof(struct buf));
	FOR_EACH_PART (part, content)
		if (part->kind == PART_CALL)
			history->calls.items[history->calls.count++] = *part;
}

/* A provider's count beats our estimate, unless a summary has since replaced what it counted. */
static void take_measured_tokens(struct history *history, const struct span *message)
{
	static const char *const counts[] = { "input", "output", "cacheRead", "cacheWrite" };
	int64_t tokens = 0;

	for (size_t i = 0; i < COUNT_OF(counts); i++) {
		int64_t count = scan_integer(scan_member(message[USAGE], counts[i]), 0);
		tokens += count > 0 && count < TOKENS_MAX ? count : 0;
	}
	if (tokens > history->at.tokens &&
	    scan_integer(message[TIMESTAMP], 0) >= history->newest_timestamp)
		history->at.tokens = tokens;
}

static void add_assistant(struct history *history, const struct span *message)
{
	const struct model *model = history->body.model;
	bool is_own = scan_string_is(message[PROVIDER], model->provider) &&
		      scan_string_is(message[API], model->wire->name) &&
		      scan_string_is(message[MODEL], model->id);
	struct content content = { 0 };

	close_turn(history);
	if (scan_string_is(message[STOP_REASON], "error") ||
	    scan_string_is(message[STOP_REASON], "aborted"))
		return;
	history->assistant = span_copy(message[CONTENT]);
	content_read(&content, (struct span){ history->assistant, message[CONTENT].len },
		     READ_CALLS | (is_own ? READ_THINKING : 0));
	if (says_something(&content)) {
		for (size_t i = 0; i < content.count; i++)
			if (content.items[i].kind == PART_CALL)
				give_wire_id(history, &content.items[i], is_own);
		if (!history->body.text.len)
			encode_filler(history, "\"(continued)\"", encoder_of(history)->user);
		encoder_of(history)->assistant(&history->body, &content);
		history->at.after_results = false;
		count_tokens(history, &content);
		take_measured_tokens(history, message);
		open_turn(history, &content);
	}
	content_release(&content);
}

/* The same string can be escaped in more than one way. */
static bool is_same_id(struct span a, struct span b)
{
	struct buf decoded = { 0 };

	if (span_equal(a, b))
		return true;
	scan_add_string(&decoded, a);
	bool same = scan_string_is(b, buf_text(&decoded));
	buf_release(&decoded);
	return same;
}

/* A result answers the first open call with its id. Any other is a stray. */
static void add_result(struct history *history, const struct span *message)
{
	for (size_t i = 0; i < history->calls.count; i++) {
		struct buf *held = &history->results[i];

		if (held->len || !is_same_id(history->calls.items[i].id, message[TOOL_CALL_ID]))
			continue;
		buf_add_char(held, scan_type(message[IS_ERROR]));
		buf_add(held, message[CONTENT]);
		if (!--history->unanswered)
			close_turn(history);
		return;
	}
}

static void add_user(struct history *history, struct span content)
{
	if (history->unanswered) {
		buf_add(&history->postponed, content);
		buf_add_char(&history->postponed, '\n');
	} else {
		encode_user(history, content);
	}
}

static void return_to_settled(struct history *history)
{
	history->at = history->settled;
	history->body.marker_at = history->at.marker_at;
	buf_set_len(&history->body.text, history->at.len);
}

void history_add(struct history *history, struct span text)
{
	struct span message[COUNT_OF(message_members)];

	return_to_settled(history);
	scan_members(text, COUNT_OF(message_members), message_members, message);
	if (scan_string_is(message[ROLE], "user"))
		add_user(history, message[CONTENT]);
	else if (scan_string_is(message[ROLE], "assistant"))
		add_assistant(history, message);
	else if (scan_string_is(message[ROLE], "toolResult"))
		add_result(history, message);

	if (scan_integer(message[TIMESTAMP], 0) > history->newest_timestamp)
		history->newest_timestamp = scan_integer(message[TIMESTAMP], 0);
	history->count++;
	history->at.len = history->body.text.len;
	history->at.marker_at = history->body.marker_at;
	history->settled = history->at;
}

void history_complete(struct history *history)
{
	return_to_settled(history);
	encode_open_turn(history);
}

void history_release(struct history *history)
{
	forget_open_turn(history);
	buf_release(&history->body.text);
	json_decref(history->wire_ids);
	*history = (struct history){ 0 };
}
