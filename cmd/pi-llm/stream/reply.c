#include "stream/reply.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/platform.h"
#include "base/utf8.h"
#include "proc/record.h"
#include "stream/arguments.h"

/* Half a record, since the loop's events carry a message beside other things. */
enum { REPLY_SIZE_MAX = RECORD_SIZE_MAX / 2, BLOCK_OVERHEAD = 1024 };
/* Only so many blocks are searched for one that a call repeats, which bounds the cost. */
enum { TWINS_MAX = 256 };

static const struct {
	const char *event, *content, *signature;
} kinds[] = {
	[BLOCK_TEXT] = { "text", "{'type':'text','text':'%j'", "textSignature" },
	[BLOCK_THINKING] = { "thinking", "{'type':'thinking','thinking':'%j'",
			     "thinkingSignature" },
	[BLOCK_CALL] = { "toolcall", "{'type':'toolCall','arguments':%j", "thoughtSignature" },
};

void reply_init(struct reply *reply, const struct model *model, struct buf *out)
{
	*reply = (struct reply){ .model = model, .out = out, .timestamp = clock_wall_ms() };
}

void reply_release(struct reply *reply)
{
	for (struct block *block; (block = reply->newest); free(block)) {
		reply->newest = block->older;
		buf_release(&block->item);
		buf_release(&block->text);
		buf_release(&block->signature);
		buf_release(&block->id);
		buf_release(&block->name);
		buf_release(&block->arguments_error);
		buf_release(&block->delta_head);
	}
	buf_release(&reply->response_id);
	buf_release(&reply->failure.message);
	buf_release(&reply->details_text);
	buf_release(&reply->tags.held);
	json_decref(reply->reasoning_details);
	json_decref(reply->call_ids);
}

void reply_add_block(struct buf *out, const struct block *block)
{
	emit(out, kinds[block->kind].content, buf_span(&block->text));
	if (block->kind == BLOCK_CALL)
		emit(out, ",'id':'%j','name':'%j'", buf_span(&block->id), buf_span(&block->name));
	if (block->arguments_error.len)
		emit(out, ",'argumentsError':%q", buf_span(&block->arguments_error));
	if (block->signature.len)
		emit(out, ",%s:'%j'", kinds[block->kind].signature, buf_span(&block->signature));
	emit(out, block->redacted ? ",'redacted':true}" : "}");
}

void reply_set_id(struct reply *reply, struct span id)
{
	if (!reply->response_id.len && string_is_set(id))
		buf_add(&reply->response_id, id);
}

void reply_stop(struct reply *reply, struct span reason, struct span explanation)
{
	if (!string_is_set(reason))
		return;
	char *given = span_copy(string_content(reason)), *name = lower_case(xstrdup(given));
	bool promises_calls = is_one_of(name, "tool_calls|tool_call|function_call|tool_use");

	if (is_one_of(name, "length|model_length|max_tokens|max_output_tokens|continuation"))
		reply->stop = STOP_LENGTH;
	else if (!promises_calls &&
		 !is_one_of(name, "stop|end|eos|eos_token|end_turn|stop_sequence|pause_turn"))
		failure_read_stop(&reply->failure, given, explanation);
	else if (!reply->stop)
		reply->stop = STOP_DONE;
	reply->promised_calls |= promises_calls;
	free(name);
	free(given);
}

static void add_event_head(struct buf *out, const struct block *block, const char *phase)
{
	buf_printf(out, "{\"type\":\"%s_%s\",\"contentIndex\":%zu", kinds[block->kind].event, phase,
		   block->index);
}

static void print_delta(struct reply *reply, const struct block *block, struct span escaped)
{
	buf_add(reply->out, buf_span(&block->delta_head));
	buf_add(reply->out, escaped);
	buf_add_text(reply->out, "\"}\n");
}

static void show(struct reply *reply, struct block *block)
{
	block->shown = true;
	block->index = reply->shown_count++;
	*(reply->last_shown ? &reply->last_shown->next_shown : &reply->first_shown) = block;
	reply->last_shown = block;

	add_event_head(reply->out, block, "start");
	if (block->kind == BLOCK_CALL)
		emit(reply->out, ",'id':'%j','toolName':'%j'", buf_span(&block->id),
		     buf_span(&block->name));
	emit(reply->out, "}\n");
	add_event_head(&block->delta_head, block, "delta");
	emit(&block->delta_head, ",'delta':'");
	if (block->text.len)
		print_delta(reply, block, buf_span(&block->text));
}

static void grow(struct reply *reply, size_t size)
{
	reply->size += size;
	if (reply->size > REPLY_SIZE_MAX)
		failure_set(&reply->failure, FAILURE_FINAL,
			    "the reply passed %d MiB; cap it with --max-tokens",
			    REPLY_SIZE_MAX >> 20);
}

static void add_delta(struct reply *reply, struct block *block, struct span escaped)
{
	grow(reply, escaped.len);
	buf_add(&block->text, escaped);
	if (block->shown && escaped.len)
		print_delta(reply, block, escaped);
}

static void show_bytes(struct reply *reply, struct block *block, const struct buf *bytes)
{
	struct buf escaped = { 0 };

	if (!block->shown)
		show(reply, block);
	json_add_escaped(&escaped, buf_span(bytes));
	add_delta(reply, block, buf_span(&escaped));
	buf_release(&escaped);
}

static struct block *insert_block(struct reply *reply, struct block **place, enum block_kind kind,
				  int64_t key)
{
	struct block *block = xmalloc(sizeof(*block));

	*block = (struct block){ .kind = kind, .key = key, .older = *place };
	grow(reply, BLOCK_OVERHEAD);
	return *place = block;
}

/* The first text is held back until it is clear whether it starts with a think tag. */
static void part_first_text(struct reply *reply, struct span escaped, bool is_last)
{
	struct buf text = { 0 }, thought = { 0 }, answer = { 0 };

	add_unescaped(&text, escaped);
	think_tags_part(&reply->tags, buf_span(&text), is_last, &thought, &answer);
	if (thought.len && !reply->tagged_thinking)
		reply->tagged_thinking =
			insert_block(reply, &reply->first_text->older, BLOCK_THINKING, NO_KEY);
	if (thought.len)
		show_bytes(reply, reply->tagged_thinking, &thought);
	if (reply->tags.place == TAGS_PAST)
		reply_end(reply, reply->tagged_thinking);
	if (answer.len || (is_last && !reply->tags.closing))
		show_bytes(reply, reply->first_text, &answer);
	buf_release(&text);
	buf_release(&thought);
	buf_release(&answer);
}

/* Appends a call's arguments as its message will have them. False appends to *error. */
static bool read_arguments(const struct reply *reply, const struct block *call, struct buf *text,
			   struct buf *error)
{
	add_unescaped(text, buf_span(&call->text));
	/* Some servers send all of the arguments so far in each fragment. */
	if (call->restart && reply->stop != STOP_LENGTH && !scan_is_valid(buf_span(text))) {
		buf_clear(text);
		add_unescaped(text, span_from(buf_span(&call->text), call->restart));
	}
	bool ok = arguments_settle(text, error);
	arguments_rename(text, json_object_get(reply->renamed, "properties"));
	return ok;
}

/* A new reference, or NULL if they are broken. */
static json_t *parse_arguments(const struct reply *reply, const struct block *call)
{
	struct buf text = { 0 }, error = { 0 };
	bool ok = call->ended ? !call->arguments_error.len
			      : read_arguments(reply, call, &text, &error);
	json_t *arguments =
		ok ? json_parse(buf_span(call->ended ? &call->text : &text), NULL) : NULL;

	buf_release(&text);
	buf_release(&error);
	return arguments;
}

/* Without the "|" and the item's id that openai-responses adds. */
static struct span call_id(const struct block *call)
{
	return (struct span){ buf_text(&call->id), strcspn(buf_text(&call->id), "|") };
}

/* The first call, from `block` on, that has the name of `call` and its id or else its index. */
static const struct block *find_twin(const struct block *block, const struct block *call)
{
	for (; block && block->index < TWINS_MAX; block = block->next_shown)
		if (span_equal(buf_span(&block->name), buf_span(&call->name)) &&
		    (call_id(call).len ? span_equal(call_id(block), call_id(call))
				       : call->key != NO_KEY && block->key == call->key))
			return block;
	return NULL;
}

static bool is_repeat(const struct reply *reply, const struct block *call)
{
	json_t *arguments = parse_arguments(reply, call);
	const struct block *twin = find_twin(reply->first_shown, call);

	for (; twin; twin = find_twin(twin->next_shown, call)) {
		json_t *earlier = parse_arguments(reply, twin);
		bool same = json_equal(arguments, earlier);

		json_decref(earlier);
		if (same)
			break;
	}
	json_decref(arguments);
	return twin != NULL;
}

/* Some servers send a call twice, and others give different calls one id. So a call that has a twin
 * is held back until its arguments tell which. Unless is_over, they may be yet to come. */
static void release_held(struct reply *reply, bool is_over)
{
	struct block *call = reply->held;

	reply->held = NULL;
	if (call && (is_over || call->text.len) && is_repeat(reply, call))
		call->ended = true;
	else if (call)
		show(reply, call);
}

struct block *reply_open(struct reply *reply, enum block_kind kind, int64_t key)
{
	release_held(reply, false);
	if (reply->first_text && reply->tags.place == TAGS_AHEAD)
		part_first_text(reply, NO_SPAN, true);
	struct block *block = insert_block(reply, &reply->newest, kind, key);

	if (kind == BLOCK_TEXT && !reply->first_text)
		reply->first_text = block;
	else if (kind != BLOCK_CALL)
		show(reply, block);
	return block;
}

struct block *reply_find(const struct reply *reply, enum block_kind kind, int64_t key)
{
	struct block *block = reply->newest;

	while (block &&
	       (block->kind != kind || block->ended || (key != NO_KEY && block->key != key)))
		block = block->older;
	return block;
}

struct block *reply_block(struct reply *reply, enum block_kind kind, int64_t key)
{
	struct block *block = reply_find(reply, kind, key);
	return block ? block : reply_open(reply, kind, key);
}

void reply_name_call(struct reply *reply, struct block *call, struct span id, struct span name)
{
	if (!call->id.len)
		buf_add(&call->id, string_content(id));
	if (call->name.len || !string_is_set(name))
		return;
	name = string_content(name);
	json_t *real =
		json_object_getn(json_object_get(reply->renamed, "tools"), name.data, name.len);
	if (real)
		json_add_escaped(&call->name, json_span(real));
	else
		buf_add(&call->name, name);
	release_held(reply, false);
	if (find_twin(reply->first_shown, call))
		reply->held = call;
	else
		show(reply, call);
}

void reply_sign(struct reply *reply, struct block *block, struct span signature)
{
	grow(reply, signature.len);
	buf_add(&block->signature, string_content(signature));
}

static void append(struct reply *reply, struct block *block, struct span escaped)
{
	if (block == reply->first_text && reply->tags.place != TAGS_PAST)
		part_first_text(reply, escaped, false);
	else
		add_delta(reply, block, escaped);
}

/* Appends the character whose first half the block holds. Returns what follows it in `next`. */
static struct span join_halves(struct reply *reply, struct block *block, struct span next)
{
	bool is_pair = reply->low_surrogate && span_starts_with(next, UTF8_REPLACEMENT);
	struct buf character = { 0 };

	utf8_add_codepoint(&character, is_pair ? 0x10000 +
							 (block->high_surrogate - 0xd800) * 0x400 +
							 (reply->low_surrogate - 0xdc00)
					       : REPLACEMENT_CHARACTER);
	block->high_surrogate = 0;
	append(reply, block, buf_span(&character));
	buf_release(&character);
	return span_from(next, is_pair ? strlen(UTF8_REPLACEMENT) : 0);
}

void reply_append(struct reply *reply, struct block *block, struct span text)
{
	struct span escaped = string_content(text);

	if (!block || !escaped.len)
		return;
	if (block->high_surrogate)
		escaped = join_halves(reply, block, escaped);
	if (reply->high_surrogate &&
	    span_is(utf8_tail(escaped, strlen(UTF8_REPLACEMENT)), UTF8_REPLACEMENT)) {
		block->high_surrogate = reply->high_surrogate;
		escaped.len -= strlen(UTF8_REPLACEMENT);
	}
	append(reply, block, escaped);
}

void reply_append_object(struct reply *reply, struct block *call, struct span arguments)
{
	struct buf text = { 0 };

	if (scan_type(arguments) == '{')
		json_add_string(&text, arguments);
	reply_append(reply, call, buf_span(&text));
	buf_release(&text);
}

/* Results are matched to calls by id, so each needs one of its own. */
static void settle_id(struct reply *reply, struct block *call)
{
	if (!reply->call_ids)
		reply->call_ids = json_object();
	if (!call->id.len || json_object_get(reply->call_ids, call->id.data)) {
		uint64_t random;
		platform_random(&random, sizeof(random));
		buf_clear(&call->id);
		buf_printf(&call->id, "call_%016" PRIx64, random);
	}
	json_object_set_new_nocheck(reply->call_ids, call->id.data, json_null());
}

static void settle_call(struct reply *reply, struct block *call)
{
	struct buf arguments = { 0 };

	read_arguments(reply, call, &arguments, &call->arguments_error);
	buf_release(&call->text);
	call->text = arguments;
	settle_id(reply, call);
}

/* A failed reply's calls are in its message, but get no toolcall_end that a pipe might run. */
void reply_end(struct reply *reply, struct block *block)
{
	if (block == reply->held)
		release_held(reply, true);
	if (!block || block->ended)
		return;
	if (block->high_surrogate)
		join_halves(reply, block, span_of(""));
	if (block == reply->first_text && reply->tags.place != TAGS_PAST)
		part_first_text(reply, NO_SPAN, true);
	block->ended = true;
	if (block->shown && block->kind == BLOCK_CALL)
		settle_call(reply, block);
	if (!block->shown || (block->kind == BLOCK_CALL && reply->failure.kind))
		return;
	add_event_head(reply->out, block, "end");
	if (block->kind == BLOCK_CALL) {
		emit(reply->out, ",'toolCall':");
		reply_add_block(reply->out, block);
	} else {
		emit(reply->out, ",'content':'%j'", buf_span(&block->text));
	}
	emit(reply->out, "}\n");
}

void reply_end_all(struct reply *reply)
{
	release_held(reply, true);
	if (reply->first_text && !reply->first_text->shown)
		reply_end(reply, reply->first_text);
	for (struct block *block = reply->first_shown; block; block = block->next_shown)
		reply_end(reply, block);
}
