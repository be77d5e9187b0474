/* Requests for anthropic-messages, and for anthropic-vertex, whose URL names the model. */
#include "wire/encoder.h"
#include "wire/wire.h"

enum { DEFAULT_MAX_TOKENS = 16384, BUDGET_MIN = 1024 };

static void encode_head(struct buf *out, const struct model *model, struct span system,
			json_t *tools)
{
	size_t index;
	json_t *tool;

	if (model->wire->path_before_id)
		emit(out, "{'anthropic_version':'vertex-2023-10-16','stream':true");
	else
		emit(out, "{'model':%s,'stream':true", model->served_id);
	json_array_foreach (tools, index, tool) {
		emit(out, index ? "," : ",'tools':[");
		emit(out, "{'name':%s,'description':%s,'input_schema':",
		     json_get_string(tool, "name", ""), json_get_string(tool, "description", ""));
		json_add(out, json_object_get(tool, "parameters"));
		if (model_has(model, EAGER_ARGUMENTS))
			emit(out, ",'eager_input_streaming':true");
		if (index + 1 == json_array_size(tools) && !model_has(model, NO_MARKER_ON_TOOLS))
			emit(out, cache_control(model));
		emit(out, index + 1 < json_array_size(tools) ? "}" : "}]");
	}
	if (system.data) {
		emit(out, ",'system':[{'type':'text','text':%j", system);
		emit(out, cache_control(model));
		emit(out, "}]");
	}
	emit(out, ",'messages':[");
}

static void add_if_image(struct buf *out, const struct part *part)
{
	if (part->kind == PART_IMAGE)
		emit(out, ",{'type':'image','source':{'type':'base64','media_type':%j,'data':%j}}",
		     part->mime_type, part->data);
}

static void add_input(struct buf *out, const struct content *content)
{
	FOR_EACH_PART (part, content) {
		if (part->kind == PART_TEXT)
			emit(out, ",{'type':'text','text':%j}", part->text);
		add_if_image(out, part);
	}
}

static void close_user_message(struct body *body)
{
	body->marker_at = body->text.len - 1;
	emit(&body->text, "]}");
}

static void encode_user(struct body *body, const struct content *content)
{
	emit(&body->text, ",{'role':'user','content':[");
	add_input(&body->text, content);
	close_user_message(body);
}

static void encode_assistant(struct body *body, const struct content *content)
{
	struct buf *out = &body->text;

	emit(out, ",{'role':'assistant','content':[");
	FOR_EACH_PART (part, content) {
		bool is_signed = part->signature.data || model_has(body->model, EMPTY_SIGNATURE);

		if (part->kind == PART_CALL)
			emit(out, ",{'type':'tool_use','id':%s,'name':%s,'input':%j}",
			     part->wire_id, part->name, part->arguments);
		else if (part->redacted)
			emit(out, ",{'type':'redacted_thinking','data':%j}", part->signature);
		else if (part->kind == PART_THINKING && is_signed)
			emit(out, ",{'type':'thinking','thinking':%j,'signature':'%c'}", part->text,
			     part->signature);
		else if (!string_is_blank(part->text))
			emit(out, ",{'type':'text','text':%j}", part->text);
	}
	emit(out, "]}");
}

static void add_result(struct buf *out, const struct result *result)
{
	const struct content *content = &result->content;

	emit(out, ",{'type':'tool_result','tool_use_id':%s,'content':", result->call->wire_id);
	if (content_count(content, PART_IMAGE) && !result->is_error) {
		emit(out, "[");
		add_input(out, content);
		emit(out, "]");
	} else if (content_count(content, PART_TEXT)) {
		content_join(out, content, PART_TEXT, "\\n");
	} else {
		emit(out, "'(see the image below)'");
	}
	emit(out, result->is_error ? ",'is_error':true}" : ",'is_error':false}");
}

/* An error result may hold only text, so its images follow the results. */
static bool encode_results(struct body *body, const struct result *results, size_t count)
{
	emit(&body->text, ",{'role':'user','content':[");
	for (size_t i = 0; i < count; i++)
		add_result(&body->text, &results[i]);
	for (size_t i = 0; i < count; i++)
		FOR_EACH_PART (part, &results[i].content)
			if (results[i].is_error)
				add_if_image(&body->text, part);
	close_user_message(body);
	return true;
}

/* Returns false if the cap leaves no room to think. */
static bool add_budget_thinking(struct buf *out, struct sampling *sampling, int64_t max_tokens)
{
	int64_t budget = level_budget(sampling->level, max_tokens);

	if (budget < BUDGET_MIN)
		return false;
	sampling->beta = "interleaved-thinking-2025-05-14";
	emit(out, ",'thinking':{'type':'enabled','budget_tokens':%d,'display':'summarized'}",
	     budget);
	return true;
}

/* Bound thinking fails its check once anything before it has changed, as after a compaction.
 * Unless told to drop it, the provider then refuses every request. */
static void add_adaptive_thinking(struct buf *out, struct sampling *sampling)
{
	/* There is no minimal effort, unless the model's own map of levels names one. */
	emit(out, ",'output_config':{'effort':%s}",
	     sampling->effort == level_names[LEVEL_MINIMAL] ? "low" : sampling->effort);
	emit(out, ",'thinking':{'type':'adaptive','display':'summarized'");
	if (model_has(sampling->model, THINKING_IS_BOUND)) {
		sampling->beta = "thinking-binding-controls-2026-08-01";
		emit(out, ",'block_binding':{'prefix_mismatch_behavior':'drop_block'}");
	}
	emit(out, "}");
}

static void encode_tail(struct buf *out, struct sampling *sampling)
{
	int64_t max_tokens = sampling->max_tokens ? sampling->max_tokens : DEFAULT_MAX_TOKENS;
	bool thinks = sampling->effort && sampling->level != LEVEL_OFF;

	emit(out, ",'max_tokens':%d", max_tokens);
	if (thinks && model_has(sampling->model, ADAPTIVE_THINKING))
		add_adaptive_thinking(out, sampling);
	else if (thinks)
		thinks = add_budget_thinking(out, sampling, max_tokens);
	if (!thinks && sampling->temperature >= 0)
		emit(out, ",'temperature':%f", sampling->temperature);
	if (!thinks && sampling->effort)
		emit(out, ",'thinking':{'type':'disabled'}");
}

const struct encoder anthropic_encoder = {
	.head = encode_head,
	.user = encode_user,
	.assistant = encode_assistant,
	.results = encode_results,
	.tail = encode_tail,
	.cache_marker = cache_control,
	.id_len_max = 64,
	.checks_own_ids = true,
};
