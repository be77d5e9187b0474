/* Streams of openai-completions. A reply has one text block and one of thinking. */
#include "stream/reply.h"
#include "wire/wire.h"

/* With a key of the user's own, OpenRouter's cost is only its fee. */
static double read_bill(struct span report)
{
	struct span upstream =
		scan_member(scan_member(report, "cost_details"), "upstream_inference_cost");
	bool is_own_key = scan_type(scan_member(report, "is_byok")) == 't';

	return scan_amount(scan_member(report, "cost")) + (is_own_key ? scan_amount(upstream) : 0);
}

static void read_usage(struct usage *usage, struct span report)
{
	struct span details = scan_member(report, "prompt_tokens_details");
	int64_t total = 0;

	usage->input_includes_cache = true;
	usage_update(&usage->input, scan_member(report, "prompt_tokens"));
	usage_update(&usage->output, scan_member(report, "completion_tokens"));
	usage_update(&usage->cache_read, scan_member(report, "cached_tokens"));
	usage_update(&usage->cache_read, scan_member(report, "prompt_cache_hit_tokens"));
	usage_update(&usage->cache_read, scan_member(details, "cached_tokens"));
	usage_update(&usage->cache_write, scan_member(details, "cache_write_tokens"));
	/* xAI counts reasoning in the total alone. */
	usage_update(&total, scan_member(report, "total_tokens"));
	if (usage->input && total - usage->input > usage->output)
		usage->output = total - usage->input;
	if (scan_member(report, "cost").data)
		usage->billed = read_bill(report);
	usage->is_billed |= usage->billed > 0 || scan_integer(scan_member(report, "cost"), -1) == 0;
}

static void add_text(struct reply *reply, enum block_kind kind, struct span text)
{
	if (string_is_set(text))
		reply_append(reply, reply_block(reply, kind, NO_KEY), text);
}

/* Mistral's content is an array of text and thinking. */
static void read_content_parts(struct reply *reply, struct span parts)
{
	for (struct span part = NO_SPAN; scan_next_element(parts, &part);) {
		struct span thoughts = scan_member(part, "thinking");

		for (struct span thought = NO_SPAN; scan_next_element(thoughts, &thought);)
			add_text(reply, BLOCK_THINKING, scan_member(thought, "text"));
		add_text(reply, BLOCK_TEXT, scan_member(part, "text"));
	}
}

/* The member of a reasoning detail that streams, or NULL. */
static const char *streamed_member(const json_t *detail)
{
	return json_member_is(detail, "type", "reasoning.text")      ? "text"
	       : json_member_is(detail, "type", "reasoning.summary") ? "summary"
								     : NULL;
}

static json_t *last_detail(const struct reply *reply)
{
	return json_array_get(reply->reasoning_details,
			      json_array_size(reply->reasoning_details) - 1);
}

static void close_detail(struct reply *reply)
{
	json_t *last = last_detail(reply);

	if (streamed_member(last))
		json_object_set_new(last, streamed_member(last),
				    json_text(buf_span(&reply->details_text)));
}

/* Consecutive pieces of one type and index are one detail. Steals piece. */
static void add_detail(struct reply *reply, json_t *piece)
{
	json_t *last = last_detail(reply), *value;
	const char *member = streamed_member(piece), *key;
	json_int_t index = json_get_integer(last, "index", json_get_integer(piece, "index", 0));

	if (member && member == streamed_member(last) &&
	    json_get_integer(piece, "index", index) == index) {
		json_object_foreach (piece, key, value)
			if (json_string_length(value) &&
			    !json_string_length(json_object_get(last, key)))
				json_object_set(last, key, value);
	} else {
		close_detail(reply);
		buf_clear(&reply->details_text);
		json_array_append(reply->reasoning_details, piece);
	}
	if (member)
		buf_add(&reply->details_text, json_span(json_object_get(piece, member)));
	json_decref(piece);
}

static void read_details(struct reply *reply, struct span details)
{
	for (struct span piece = NO_SPAN; scan_next_element(details, &piece);) {
		if (scan_type(piece) != '{')
			continue;
		if (!reply->reasoning_details)
			reply->reasoning_details = json_array();
		reply_block(reply, BLOCK_THINKING, NO_KEY);
		add_detail(reply, json_parse(piece, NULL));
	}
}

/* The details go back whole, so they are the thinking's signature. */
void chat_conclude(struct reply *reply)
{
	struct buf details = { 0 };

	if (!reply->reasoning_details)
		return;
	struct block *thinking = reply_block(reply, BLOCK_THINKING, NO_KEY);
	close_detail(reply);
	json_add(&details, reply->reasoning_details);
	buf_clear(&thinking->signature);
	json_add_escaped(&thinking->signature, buf_span(&details));
	buf_release(&details);
}

static bool has_whole_arguments(const struct block *call)
{
	struct buf text = { 0 };
	struct span escaped = span_trim(buf_span(&call->text));

	if (!escaped.len || escaped.data[escaped.len - 1] != '}')
		return false;
	add_unescaped(&text, escaped);
	bool whole = scan_is_valid(buf_span(&text));
	buf_release(&text);
	return whole;
}

/* Some hosts give every call index 0, and others change the id in the middle of a call. */
static bool begins_another(const struct block *call, struct span id, struct span name,
			   struct span arguments)
{
	bool new_id = string_is_set(id) && call->id.len &&
		      !span_equal(string_content(id), buf_span(&call->id));

	if (!string_is_set(name) || !call->name.len)
		return false;
	if (new_id && !span_equal(string_content(name), buf_span(&call->name)))
		return true;
	bool opens_object = scan_type(arguments) == '{' || span_starts_with(arguments, "\"{") ||
			    span_starts_with(arguments, "\"\\\"{");
	return (new_id || opens_object) && has_whole_arguments(call);
}

static bool repeats_arguments(const struct block *call, struct span fragment)
{
	struct span so_far = span_from(buf_span(&call->text), call->restart);

	return fragment.len >= so_far.len &&
	       span_equal((struct span){ fragment.data, so_far.len }, so_far);
}

static struct block *find_call(const struct reply *reply, int64_t key, struct span id, bool named)
{
	if (key != NO_KEY || !string_is_set(id))
		return reply_find(reply, BLOCK_CALL, key);
	for (struct block *block = reply->newest; block; block = block->older)
		if (span_equal(buf_span(&block->id), string_content(id)))
			return block;
	return named ? NULL : reply_find(reply, BLOCK_CALL, NO_KEY);
}

static void read_call(struct reply *reply, struct span fragment)
{
	enum { INDEX, ID, FUNCTION, EXTRA_CONTENT, NAME = 0, ARGUMENTS };
	static const char *const names[] = { "index", "id", "function", "extra_content" };
	static const char *const function_names[] = { "name", "arguments" };
	struct span found[COUNT_OF(names)], function[COUNT_OF(function_names)];

	scan_members(fragment, COUNT_OF(names), names, found);
	scan_members(found[FUNCTION], COUNT_OF(function_names), function_names, function);
	int64_t key = scan_integer(found[INDEX], NO_KEY);
	struct block *call = find_call(reply, key, found[ID], string_is_set(function[NAME]));

	if (!call || begins_another(call, found[ID], function[NAME], function[ARGUMENTS]))
		call = reply_open(reply, BLOCK_CALL, key);
	reply_name_call(reply, call, found[ID], function[NAME]);
	if (repeats_arguments(call, string_content(function[ARGUMENTS])))
		call->restart = call->text.len;
	if (scan_type(function[ARGUMENTS]) == '{')
		reply_append_object(reply, call, function[ARGUMENTS]);
	else
		reply_append(reply, call, function[ARGUMENTS]);
	if (found[EXTRA_CONTENT].data && !call->signature.len)
		reply_sign(reply, call,
			   scan_member(scan_member(found[EXTRA_CONTENT], "google"),
				       "thought_signature"));
}

static void read_delta(struct reply *reply, struct span delta)
{
	enum { CONTENT, TOOL_CALLS, REFUSAL, DETAILS, REASONING_FIELDS };
	static const char *const names[] = { "content",           "tool_calls",        "refusal",
					     "reasoning_details", "reasoning_content", "reasoning",
					     "reasoning_text" };
	struct span found[COUNT_OF(names)];

	scan_members(delta, COUNT_OF(names), names, found);
	for (size_t i = REASONING_FIELDS; i < COUNT_OF(names); i++) {
		if (!string_is_set(found[i]))
			continue;
		struct block *thinking = reply_block(reply, BLOCK_THINKING, NO_KEY);
		if (!thinking->signature.len)
			buf_add_text(&thinking->signature, names[i]);
		reply_append(reply, thinking, found[i]);
		break;
	}
	if (found[DETAILS].data)
		read_details(reply, found[DETAILS]);
	if (scan_type(found[CONTENT]) == '[')
		read_content_parts(reply, found[CONTENT]);
	add_text(reply, BLOCK_TEXT, found[CONTENT]);
	add_text(reply, BLOCK_TEXT, found[REFUSAL]);
	for (struct span fragment = NO_SPAN; scan_next_element(found[TOOL_CALLS], &fragment);)
		read_call(reply, fragment);
}

/* As vLLM sends it: the error's own members, with nothing around them. */
static bool is_bare_error(struct span event)
{
	return string_is_set(scan_member(event, "message")) &&
	       (scan_string_is(scan_member(event, "object"), "error") ||
		scan_member(event, "code").data);
}

void chat_decode(struct reply *reply, struct span event)
{
	enum { CHOICES, ID, USAGE, ERROR, X_GROQ, SERVICE_TIER };
	enum { DELTA, FINISH_REASON };
	static const char *const names[] = { "choices", "id",     "usage",
					     "error",   "x_groq", "service_tier" };
	static const char *const choice_names[] = { "delta", "finish_reason", "usage", "error" };
	struct span found[COUNT_OF(names)], choice[COUNT_OF(choice_names)], first = NO_SPAN;

	scan_members(event, COUNT_OF(names), names, found);
	scan_next_element(found[CHOICES], &first);
	scan_members(first, COUNT_OF(choice_names), choice_names, choice);
	reply_set_id(reply, found[ID]);
	/* A host that does not stream a model sends its whole message as one event. */
	read_delta(reply, choice[DELTA].data || reply->newest ? choice[DELTA]
							      : scan_member(first, "message"));

	struct span usage = scan_type(found[USAGE]) == '{' ? found[USAGE] : choice[USAGE];
	if (found[X_GROQ].data && scan_type(usage) != '{')
		usage = scan_member(found[X_GROQ], "usage");
	if (scan_type(usage) == '{')
		read_usage(&reply->usage, usage);
	/* Other hosts have tiers of the same names, at the usual price. */
	if (found[SERVICE_TIER].data && is_one_of(reply->model->provider, "openai|azure"))
		usage_set_tier(&reply->usage, found[SERVICE_TIER], reply->model->id);
	if (failure_is_told(found[ERROR]) || (!found[CHOICES].data && is_bare_error(event)))
		failure_read(&reply->failure, 0, event);
	else if (failure_is_told(choice[ERROR]))
		failure_read(&reply->failure, 0, first);
	reply_stop(reply, choice[FINISH_REASON], NO_SPAN);
	/* OpenRouter says "stop" even where the model behind it broke down. */
	if (reply->stop == STOP_DONE && !reply_find(reply, BLOCK_CALL, NO_KEY))
		failure_read_native_stop(&reply->failure,
					 scan_member(first, "native_finish_reason"));
}
