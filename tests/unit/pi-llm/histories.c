/* Random transcripts, as broken as crashes and aborts leave them, and worse. */
#include "properties.h"

enum { ROUNDS = 1200, MESSAGES_MAX = 12, BLOCKS_MAX = 4 };

static const char *some_id(void)
{
	static const char *const ids[] = { "call_0", "a",         "functions.read:0",
					   "a|fc_1", "call00001", "" };
	return ids[pick(COUNT_OF(ids))];
}

static void add_content(struct buf *out)
{
	static const char *const blocks[] = {
		"{'type':'text','text':'some text'}",
		"{'type':'text','text':' \\n'}",
		"{'type':'text','text':'','textSignature':'c2ln'}",
		"{'type':'image','mimeType':'image/png','data':'AAAA'}",
		"{'type':'thinking','thinking':'hm','thinkingSignature':'reasoning'}",
		"{'type':'thinking','thinking':'unsigned'}",
		"{'type':'thinking','redacted':true,'thinkingSignature':'c2ln'}",
		"{'type':'toolCall','id':%s,'name':'read','arguments':{'path':'a'}}",
		"{'type':'toolCall','id':%s,'name':'odd name','arguments':null}",
		"{'type':'toolCall','id':%s}",
		"7",
	};

	emit(out, ",'content':[");
	for (unsigned i = 0, count = pick(BLOCKS_MAX + 1); i < count; i++) {
		emit(out, ",");
		emit(out, blocks[pick(COUNT_OF(blocks))], some_id());
	}
	emit(out, "]}");
}

static void add_message(struct buf *out, const struct model *model)
{
	unsigned role = pick(7);

	if (role < 2)
		emit(out, ",{'role':'assistant','provider':%s,'api':%s,'model':%s,'stopReason':%s",
		     model->provider, model->wire->name, pick(3) ? model->id : "another",
		     pick(5) ? "toolUse" : "aborted");
	else if (role < 5)
		emit(out, ",{'role':'toolResult','toolCallId':%s,'isError':%j", some_id(),
		     span_of(pick(3) ? "false" : "true"));
	else
		emit(out, ",{'role':%s", pick(5) ? "user" : "note");
	add_content(out);
}

/* The rules of the strictest provider: every call has a new id and is answered at once, in order;
 * no other result is sent; no text is blank; no message is empty. */
static void check_anthropic_rules(struct span body)
{
	json_t *parsed = json_parse(body, NULL), *seen = json_object(), *open = json_array();
	json_t *message, *block;
	size_t index, position;

	json_array_foreach (json_object_get(parsed, "messages"), index, message) {
		const json_t *content = json_object_get(message, "content");

		require(json_array_size(content), "an empty message", body);
		require(index || json_member_is(message, "role", "user"), "no user first", body);
		require(json_array_size(open) <= json_array_size(content), "unanswered calls",
			body);
		size_t owed = json_array_size(open);
		json_array_foreach (content, position, block) {
			const char *id = json_get_string(block, "id", NULL);

			require(json_member_is(block, "type", "tool_result") == (position < owed),
				"a result is missing or stray", body);
			if (position < owed) {
				require(json_equal(json_object_get(block, "tool_use_id"),
						   json_array_get(open, 0)),
					"a result for another call", body);
				json_array_remove(open, 0);
			} else if (id) {
				require(!json_object_get(seen, id) && !strpbrk(id, ".:|"),
					"a bad id", body);
				json_object_set_new(seen, id, json_true());
				json_array_append_new(open, json_string(id));
			}
			require(span_trim(span_of(json_get_string(block, "text", "-"))).len,
				"blank text", body);
		}
	}
	require(!json_array_size(open), "the last calls are unanswered", body);
	json_decref(parsed);
	json_decref(seen);
	json_decref(open);
}

int main(void)
{
	struct buf request = { 0 }, body = { 0 };

	for (unsigned round = 0; round < ROUNDS; round++) {
		struct model *model = some_model(round);

		buf_clear(&request);
		emit(&request, pick(2) ? "{'systemPrompt':'s','tools':[{'name':'read'}]" : "{");
		emit(&request, ",'messages':[");
		for (unsigned count = 1 + pick(MESSAGES_MAX); count; count--)
			add_message(&request, model);
		emit(&request, "]}");
		check_request(model, buf_span(&request), &body);
		if (model->wire->encoder == &anthropic_encoder && body.len)
			check_anthropic_rules(buf_span(&body));
		model_free(model);
	}
	buf_release(&request);
	buf_release(&body);
	printf("%d histories\n", ROUNDS);
	return 0;
}
