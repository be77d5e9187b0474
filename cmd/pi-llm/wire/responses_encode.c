/* Requests for openai-responses. The server stores nothing, so reasoning travels encrypted. */
#include "wire/encoder.h"

enum { OUTPUT_TOKENS_MIN = 16 };

static void encode_head(struct buf *out, const struct model *model, struct span system,
			json_t *tools)
{
	bool is_developer = model_has(model, DEVELOPER_ROLE) && model->thinks == THINKS;
	size_t index;
	json_t *tool;

	emit(out, "{'model':%s,'stream':true,'store':false", model->served_id);
	json_array_foreach (tools, index, tool) {
		json_object_set_new(tool, "type", json_string("function"));
		json_object_set_new(tool, "strict", json_false());
	}
	if (json_array_size(tools)) {
		emit(out, ",'tools':");
		json_add(out, tools);
	}
	emit(out, ",'input':[");
	if (system.data)
		emit(out, "{'role':%s,'content':%j},", is_developer ? "developer" : "system",
		     system);
}

static void add_input(struct buf *out, const struct content *content)
{
	emit(out, "[");
	FOR_EACH_PART (part, content) {
		if (part->kind == PART_TEXT)
			emit(out, ",{'type':'input_text','text':%j}", part->text);
		else
			emit(out,
			     ",{'type':'input_image','detail':'auto',"
			     "'image_url':'data:%c;base64,%c'}",
			     part->mime_type, part->data);
	}
	emit(out, "]");
}

static void encode_user(struct body *body, const struct content *content)
{
	emit(&body->text, ",{'role':'user','content':");
	add_input(&body->text, content);
	emit(&body->text, "}");
}

/* The JSON that a signature holds, in *decoded; absent if it holds none. */
static struct span read_signature(const struct part *part, struct buf *decoded)
{
	buf_clear(decoded);
	scan_add_string(decoded, part->signature);
	return scan_is_valid_within(buf_span(decoded), 2) ? buf_span(decoded) : NO_SPAN;
}

/* An item that is only an id refers to something that the server did not keep. */
static bool is_replayable(struct span item)
{
	struct span first = NO_SPAN;

	return string_is_set(scan_member(item, "encrypted_content")) ||
	       scan_next_element(scan_member(item, "content"), &first);
}

static bool is_item(const struct part *part)
{
	return part->kind == PART_CALL || (part->kind == PART_TEXT && !string_is_blank(part->text));
}

static void add_message(struct buf *out, const struct part *part, struct span signature,
			bool with_id)
{
	struct span id = scan_member(signature, "id"), phase = scan_member(signature, "phase");

	emit(out, ",{'type':'message','role':'assistant','status':'completed'");
	if (with_id && string_is_set(id) && string_content(id).len <= CALL_ID_MAX)
		emit(out, ",'id':%j", id);
	if (string_is_set(phase))
		emit(out, ",'phase':%j", phase);
	emit(out, ",'content':[{'type':'output_text','text':%j,'annotations':[]}]}", part->text);
}

static void add_call(struct buf *out, const struct part *part, bool with_id)
{
	emit(out, ",{'type':'function_call','call_id':%s", part->wire_id);
	if (with_id && span_starts_with(part->item_id, "fc") && part->item_id.len <= CALL_ID_MAX)
		emit(out, ",'id':'%j'", part->item_id);
	emit(out, ",'name':%s,'arguments':%q,'status':'completed'}", part->name, part->arguments);
}

/* A reasoning item and the item after it need each other: neither may be sent alone by its id. */
static void encode_assistant(struct body *body, const struct content *content)
{
	struct content sent = *content;
	struct buf decoded = { 0 };
	bool with_ids = true;

	while (!is_item(&sent.items[sent.count - 1]))
		sent.count--;
	FOR_EACH_PART (part, &sent) {
		struct span signature = read_signature(part, &decoded);

		if (part->kind == PART_CALL)
			add_call(&body->text, part, with_ids);
		else if (is_item(part))
			add_message(&body->text, part, signature, with_ids);
		else if (part->kind == PART_THINKING && is_replayable(signature))
			emit(&body->text, ",%j", signature);
		else if (part->kind == PART_THINKING)
			with_ids = false;
	}
	buf_release(&decoded);
}

static bool encode_results(struct body *body, const struct result *results, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		emit(&body->text, ",{'type':'function_call_output','call_id':%s,'output':",
		     results[i].call->wire_id);
		if (content_count(&results[i].content, PART_IMAGE))
			add_input(&body->text, &results[i].content);
		else
			content_join(&body->text, &results[i].content, PART_TEXT, "\\n");
		emit(&body->text, "}");
	}
	return true;
}

static void add_retention(struct buf *out, const struct model *model)
{
	bool has_options = model_has(model, CACHE_OPTIONS);

	if (keeps_cache_long(model))
		emit(out, has_options ? ",'prompt_cache_options':{'ttl':'30m'}"
				      : ",'prompt_cache_retention':'24h'");
	else if (model->retention == RETAIN_NONE && has_options)
		emit(out, ",'prompt_cache_options':{'mode':'explicit'}");
}

static void encode_tail(struct buf *out, struct sampling *sampling)
{
	int64_t max_tokens = sampling->max_tokens;

	if (sampling->session_id)
		emit(out, ",'prompt_cache_key':%s", sampling->session_id);
	add_retention(out, sampling->model);
	if (max_tokens)
		emit(out, ",'max_output_tokens':%d",
		     max_tokens < OUTPUT_TOKENS_MIN ? OUTPUT_TOKENS_MIN : max_tokens);
	if (sampling->temperature >= 0)
		emit(out, ",'temperature':%f", sampling->temperature);
	if (sampling->effort && sampling->level == LEVEL_OFF) {
		emit(out, ",'reasoning':{'effort':%s}", effort_named(sampling));
		if (strcmp(effort_named(sampling), "none") != 0)
			emit(out, ",'include':['reasoning.encrypted_content']");
	} else if (sampling->effort) {
		emit(out, ",'reasoning':{'effort':%s", sampling->effort);
		emit(out, model_has(sampling->model, NO_SUMMARY) ? "}" : ",'summary':'auto'}");
		emit(out, ",'include':['reasoning.encrypted_content']");
	}
}

const struct encoder responses_encoder = {
	.head = encode_head,
	.user = encode_user,
	.assistant = encode_assistant,
	.results = encode_results,
	.tail = encode_tail,
	.id_len_max = 64,
	.checks_own_ids = true,
};
