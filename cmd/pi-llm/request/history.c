#include "request/history.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "message/usage.h"
#include "wire/wire.h"

enum { IMAGE_TOKENS = 1400, MADE_UP_ID_LEN = 9, TOKENS_MAX = 1 << 30 };

enum { ROLE, CONTENT, TOOL_CALL_ID, IS_ERROR, STOP_REASON, PROVIDER, API, MODEL, USAGE, TIMESTAMP };

static const char *const message_members[] = {
	"role",     "content", "toolCallId", "isError", "stopReason",
	"provider", "api",     "model",      "usage",   "timestamp",
};

/* Which model made a reply, and whether its thinking goes back. */
enum origin { FOREIGN, OWN, OWN_WITH_THINKING };

void history_init(struct history *history, const struct model *model)
{
	*history = (struct history){ .body.model = model, .wire_ids = json_object() };
}

static const struct encoder *encoder_of(const struct history *history)
{
	return history->body.model->wire->encoder;
}

/* As in pi, an image counts even where a note takes its place. */
static void count_tokens(struct history *history, const struct content *content)
{
	history->body.blocks += (int64_t)content->count;
	FOR_EACH_PART (part, content)
		history->body.tokens +=
			part->data.data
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

static void read_input(struct history *history, struct span content, struct content *parts)
{
	size_t first = parts->count;

	content_read(parts, content, model_has(history->body.model, TEXT_ONLY) ? 0 : READ_IMAGES);
	if (parts->count > first)
		count_tokens(history,
			     &(struct content){ parts->items + first, parts->count - first });
}

/* A server of unknown make may hold any chat template, and many of those are strict. */
static bool must_alternate(const struct model *model)
{
	return model_has(model, ALTERNATING_ROLES) ||
	       (model->wire->encoder == &chat_encoder && !vendor_named(model->provider));
}

/* Releases the parts. */
static void encode_user(struct history *history, struct content *parts)
{
	const struct model *model = history->body.model;

	if (!parts->count)
		return;
	if (history->body.last == SAID_RESULTS &&
	    (model_has(model, BRIDGE_AFTER_RESULTS) || must_alternate(model))) {
		encode_filler(history, "\"(results received)\"", encoder_of(history)->assistant);
		history->body.last = SAID_ASSISTANT;
	}
	encoder_of(history)->user(&history->body, parts);
	history->body.last = SAID_USER;
	content_release(parts);
}

/* A held result is its error flag, as one byte, and then its content. */
static struct result read_result(struct history *history, size_t index)
{
	struct span held = history->results[index].len ? buf_span(&history->results[index])
						       : span_of("t\"No result provided\"");
	struct result result = { &history->calls.items[index], { 0 }, held.data[0] == 't' };

	read_input(history, span_from(held, 1), &result.content);
	history->body.blocks += !result.content.count;
	if (!result.content.count)
		content_add_text(&result.content, "\"(no tool output)\"");
	return result;
}

/* Adds to *images those that the format has no place for in a result. */
static void encode_results(struct history *history, struct content *images)
{
	size_t count = history->calls.count;
	struct result *results = xcalloc(count, sizeof(*results));

	for (size_t i = 0; i < count; i++)
		results[i] = read_result(history, i);
	bool images_are_sent = encoder_of(history)->results(&history->body, results, count);
	for (size_t i = 0; i < count; i++) {
		FOR_EACH_PART (part, &results[i].content) {
			if (images_are_sent || part->kind != PART_IMAGE)
				continue;
			if (!images->count)
				content_add_text(images, "\"Images from the tool results:\"");
			content_add(images, part);
		}
		content_release(&results[i].content);
	}
	free(results);
	history->body.last = SAID_RESULTS;
}

void history_complete(struct history *history)
{
	struct span rest = buf_span(&history->said), content;
	struct content parts = { 0 };

	if (history->is_complete)
		return;
	history->is_complete = true;
	history->settled = history->body;
	if (history->calls.count)
		encode_results(history, &parts);
	while (span_next_line(&rest, &content)) {
		if (!must_alternate(history->body.model))
			encode_user(history, &parts);
		read_input(history, content, &parts);
	}
	encode_user(history, &parts);
}

static void shorten_body(struct history *history, const struct body *earlier)
{
	struct buf text = history->body.text;

	buf_set_len(&text, earlier->text.len);
	history->body = *earlier;
	history->body.text = text;
}

/* Takes the open turn out of the body again, so that a message can join it. */
static void reopen_turn(struct history *history)
{
	if (!history->is_complete)
		return;
	history->is_complete = false;
	shorten_body(history, &history->settled);
}

static void forget_open_turn(struct history *history)
{
	for (size_t i = 0; i < history->calls.count; i++)
		buf_release(&history->results[i]);
	free(history->results);
	free(history->assistant);
	content_release(&history->calls);
	buf_release(&history->said);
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

static void give_wire_id(struct history *history, struct part *call, enum origin origin)
{
	struct span id = string_content(call->id);
	const char *bar = id.len ? memchr(id.data, '|', id.len) : NULL;
	size_t serial = json_object_size(history->wire_ids);

	/* An item's id is refused without the reasoning that came before the item. */
	if (bar && origin == OWN_WITH_THINKING)
		call->item_id = span_from(id, (size_t)(bar + 1 - id.data));
	if (bar)
		id.len = (size_t)(bar - id.data);
	if (id.len && id_is_acceptable(history, id, origin != FOREIGN))
		memcpy(call->wire_id, id.data, id.len);
	/* Nine letters and digits suit every provider, and come out the same in every process. */
	while (!call->wire_id[0] || json_object_get(history->wire_ids, call->wire_id)) {
		snprintf(call->wire_id, sizeof(call->wire_id), "call%05zx", serial++);
		call->item_id = NO_SPAN;
	}
	json_object_set_new_nocheck(history->wire_ids, call->wire_id, json_null());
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
	if (tokens > history->body.tokens &&
	    scan_integer(message[TIMESTAMP], 0) >= history->newest_timestamp)
		history->body.tokens = tokens;
}

/* Closes the open turn and opens another. Takes `text`, into which `content` points. */
static void open_turn(struct history *history, char *text, struct content *content,
		      enum origin origin)
{
	history_complete(history);
	forget_open_turn(history);
	history->turns = xgrow(history->turns, history->turn_count, sizeof(*history->turns));
	history->turns[history->turn_count++] =
		(struct turn_start){ history->count, json_object_size(history->wire_ids),
				     history->newest_timestamp, history->body };
	history->is_complete = false;
	history->assistant = text;
	for (struct part *part = content->items; part < content->items + content->count; part++) {
		if (part->kind == PART_CALL) {
			give_wire_id(history, part, origin);
			content_add(&history->calls, part);
			history->body.has_calls = true;
		}
	}
	history->results = xcalloc(history->calls.count + 1, sizeof(struct buf));
	if (history->body.last == SAID_NOTHING || history->body.last == SAID_ASSISTANT)
		encode_filler(history, "\"(continued)\"", encoder_of(history)->user);
	encoder_of(history)->assistant(&history->body, content);
	history->body.last = SAID_ASSISTANT;
	count_tokens(history, content);
}

static enum origin origin_of(struct history *history, const struct span *message)
{
	const struct model *model = history->body.model;
	char hash[24];

	if (!scan_string_is(message[PROVIDER], model->provider) ||
	    !scan_string_is(message[API], model->wire->name) ||
	    !scan_string_is(message[MODEL], model->id))
		return FOREIGN;
	if (model_has(model, NO_THINKING_REPLAY))
		return OWN;
	if (model->stale_count || json_object_size(model->stale_thinking)) {
		snprintf(hash, sizeof(hash), "%" PRIx64, span_hash(message[CONTENT]));
		if (history->count < model->stale_count)
			json_object_set_new_nocheck(model->stale_thinking, hash, json_null());
		if (json_object_get(model->stale_thinking, hash))
			return OWN;
	}
	history->replays_thinking = true;
	return OWN_WITH_THINKING;
}

static void add_assistant(struct history *history, const struct span *message)
{
	enum origin origin = origin_of(history, message);
	bool failed = scan_string_is(message[STOP_REASON], "error") ||
		      scan_string_is(message[STOP_REASON], "aborted");
	char *text = span_copy(message[CONTENT]);
	struct content content = { 0 };

	content_read(&content, span_of(text),
		     READ_CALLS | (origin == OWN_WITH_THINKING ? READ_THINKING : 0));
	/* Providers refuse an empty message, and thinking that led to nothing. */
	if (!failed &&
	    (content_count(&content, PART_CALL) || content_has_text(&content, PART_TEXT))) {
		open_turn(history, text, &content, origin);
		take_measured_tokens(history, message);
	} else {
		free(text);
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
		reopen_turn(history);
		buf_add_char(held, scan_type(message[IS_ERROR]));
		buf_add(held, message[CONTENT]);
		return;
	}
}

void history_add_user(struct history *history, struct span content)
{
	reopen_turn(history);
	buf_add(&history->said, content);
	buf_add_char(&history->said, '\n');
}

static void history_add(struct history *history, struct span text)
{
	struct span message[COUNT_OF(message_members)];

	scan_members(text, COUNT_OF(message_members), message_members, message);
	if (scan_string_is(message[ROLE], "user"))
		history_add_user(history, message[CONTENT]);
	else if (scan_string_is(message[ROLE], "assistant"))
		add_assistant(history, message);
	else if (scan_string_is(message[ROLE], "toolResult"))
		add_result(history, message);

	if (scan_integer(message[TIMESTAMP], 0) > history->newest_timestamp)
		history->newest_timestamp = scan_integer(message[TIMESTAMP], 0);
	history->count++;
}

/* Goes back to just before the turn that began after `count` messages, if one did. */
static bool rewind_to_turn(struct history *history, size_t count)
{
	size_t kept_ids = 0;
	const char *id;
	json_t *unused;
	void *next;

	while (history->turn_count && history->turns[history->turn_count - 1].count > count)
		history->turn_count--;
	if (!history->turn_count || history->turns[history->turn_count - 1].count != count)
		return false;
	const struct turn_start *start = &history->turns[--history->turn_count];

	json_object_foreach_safe (history->wire_ids, next, id, unused)
		if (kept_ids++ >= start->wire_id_count)
			json_object_del(history->wire_ids, id);
	shorten_body(history, &start->body);
	history->count = count;
	history->newest_timestamp = start->newest_timestamp;
	history->is_complete = true;
	return true;
}

bool history_replace(struct history *history, size_t keep, struct span messages)
{
	struct span message = NO_SPAN;

	if (keep != history->count) {
		if (!rewind_to_turn(history, keep) || !scan_next_element(messages, &message))
			return false;
		size_t turn_count = history->turn_count;
		history_add(history, message);
		if (history->turn_count == turn_count)
			return false;
	}
	while (scan_next_element(messages, &message))
		history_add(history, message);
	return true;
}

void history_release(struct history *history)
{
	forget_open_turn(history);
	buf_release(&history->body.text);
	json_decref(history->wire_ids);
	free(history->turns);
	*history = (struct history){ 0 };
}
