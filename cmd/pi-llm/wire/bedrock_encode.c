/* Requests for bedrock-converse-stream. */
#include "wire/encoder.h"
#include "wire/wire.h"

static const char *cache_point(const struct model *model)
{
	return model->retention == RETAIN_NONE ? ""
	       : keeps_cache_long(model)       ? ",{'cachePoint':{'type':'default','ttl':'1h'}}"
					       : ",{'cachePoint':{'type':'default'}}";
}

/* The ARN of an inference profile says nothing of its model, but its name in models.json may. */
static bool is_of_family(const struct model *model, const char *family, const char *capitalized)
{
	return strstr(model->id, family) || strstr(model->title, family) ||
	       strstr(model->title, capitalized);
}

static bool is_claude(const struct model *model)
{
	return is_of_family(model, "claude", "Claude");
}

static void add_tool(struct buf *out, const json_t *tool)
{
	const char *description = json_get_string(tool, "description", "");

	emit(out, ",{'toolSpec':{'name':%s", json_get_string(tool, "name", ""));
	if (*description)
		emit(out, ",'description':%s", description);
	emit(out, ",'inputSchema':{'json':");
	json_add(out, json_object_get(tool, "parameters"));
	emit(out, "}}}");
}

static void encode_head(struct buf *out, const struct model *model, struct span system,
			json_t *tools)
{
	size_t index;
	json_t *tool;

	emit(out, json_array_size(tools) ? "{'toolConfig':{'tools':[" : "{");
	json_array_foreach (tools, index, tool)
		add_tool(out, tool);
	emit(out, json_array_size(tools) ? "]}" : "");
	if (system.data) {
		emit(out, ",'system':[{'text':%j}", system);
		emit(out, is_claude(model) ? cache_point(model) : "");
		emit(out, "]");
	}
	emit(out, ",'messages':[");
}

static void add_image(struct buf *out, const struct part *part)
{
	struct span type = string_content(part->mime_type);
	const char *slash = type.len ? memchr(type.data, '/', type.len) : NULL;

	emit(out, ",{'image':{'format':'%j','source':{'bytes':%j}}}",
	     slash ? span_from(type, (size_t)(slash + 1 - type.data)) : type, part->data);
}

static void add_input(struct buf *out, const struct content *content)
{
	FOR_EACH_PART (part, content) {
		if (part->kind == PART_IMAGE)
			add_image(out, part);
		else
			emit(out, ",{'text':%j}", part->text);
	}
}

/* Roles must alternate, so what follows a user message joins it. */
static void open_user_message(struct body *body)
{
	if (body->last == SAID_USER || body->last == SAID_RESULTS)
		buf_set_len(&body->text, body->text.len - strlen("]}"));
	else
		emit(&body->text, ",{'role':'user','content':[");
}

static void close_user_message(struct body *body)
{
	if (is_claude(body->model))
		body->marker_at = body->text.len;
	emit(&body->text, "]}");
}

static void encode_user(struct body *body, const struct content *content)
{
	open_user_message(body);
	add_input(&body->text, content);
	close_user_message(body);
}

/* Only Claude and Nova take an image inside a result, and Claude none inside an error. */
static bool holds_images(const struct model *model, const struct result *result)
{
	return !result->is_error && (is_claude(model) || strstr(model->id, "nova"));
}

static bool encode_results(struct body *body, const struct result *results, size_t count)
{
	struct buf *out = &body->text;
	bool with_images = true;

	for (size_t i = 0; i < count; i++)
		if (content_count(&results[i].content, PART_IMAGE))
			with_images &= holds_images(body->model, &results[i]);
	open_user_message(body);
	for (const struct result *result = results; result < results + count; result++) {
		emit(out, ",{'toolResult':{'toolUseId':%s,'content':[", result->call->wire_id);
		FOR_EACH_PART (part, &result->content) {
			if (part->kind == PART_TEXT)
				emit(out, ",{'text':%j}", part->text);
			else if (with_images)
				add_image(out, part);
			else
				emit(out, ",{'text':'(see the image below)'}");
		}
		emit(out, "],'status':%s}}", result->is_error ? "error" : "success");
	}
	close_user_message(body);
	return with_images;
}

static void drop_empty_keys(json_t *value)
{
	const char *key;
	size_t index;
	json_t *child;

	json_object_del(value, "");
	json_object_foreach (value, key, child)
		drop_empty_keys(child);
	json_array_foreach (value, index, child)
		drop_empty_keys(child);
}

static void add_call(struct buf *out, const struct part *call)
{
	json_t *input = json_parse(call->arguments, NULL);

	drop_empty_keys(input);
	emit(out, ",{'toolUse':{'toolUseId':%s,'name':%s,'input':", call->wire_id, call->name);
	json_add_new(out, input);
	emit(out, "}}");
}

/* Claude takes thinking back only with its signature, and the others only without. */
static void add_thinking(struct buf *out, const struct model *model, const struct part *part)
{
	if (part->redacted)
		emit(out, ",{'reasoningContent':{'redactedContent':%j}}", part->signature);
	else if (is_claude(model) && part->signature.data)
		emit(out, ",{'reasoningContent':{'reasoningText':{'text':%j,'signature':%j}}}",
		     part->text, part->signature);
	else if (!string_is_blank(part->text))
		emit(out,
		     is_claude(model) ? ",{'text':%j}"
				      : ",{'reasoningContent':{'reasoningText':{'text':%j}}}",
		     part->text);
}

static void encode_assistant(struct body *body, const struct content *content)
{
	struct buf *out = &body->text;

	emit(out, ",{'role':'assistant','content':[");
	FOR_EACH_PART (part, content) {
		if (part->kind == PART_CALL)
			add_call(out, part);
		else if (part->kind == PART_THINKING)
			add_thinking(out, body->model, part);
		else if (!string_is_blank(part->text))
			emit(out, ",{'text':%j}", part->text);
	}
	emit(out, "]}");
}

/* Claude takes Anthropic's own members. The cap and the temperature are moved out of them and into
 * *sampling, since Converse has a place for those. */
static json_t *claude_fields(struct sampling *sampling)
{
	json_t *fields = encoder_last_members(&anthropic_encoder, sampling);
	json_t *thinking = json_object_get(fields, "thinking");

	sampling->max_tokens = json_get_integer(fields, "max_tokens", 0);
	json_object_del(fields, "max_tokens");
	if (json_object_del(fields, "temperature") < 0)
		sampling->temperature = -1;
	if (strstr(sampling->model->base_url, ".us-gov-")) {
		json_object_del(thinking, "display");
		if (json_object_del(thinking, "block_binding") == 0)
			sampling->beta = NULL;
	}
	if (sampling->beta)
		json_object_set_new(fields, "anthropic_beta", json_pack("[s]", sampling->beta));
	sampling->beta = NULL;
	return fields;
}

/* What Converse passes on to the model, or NULL. */
static json_t *model_fields(struct sampling *sampling)
{
	const struct model *model = sampling->model;
	const char *effort = sampling->effort;

	if (is_claude(model))
		return claude_fields(sampling);
	if (!effort || !strcmp(effort, "off") || model_has(model, NO_EFFORT))
		return NULL;
	if (is_of_family(model, "gpt-", "GPT-") && !is_of_family(model, "gpt-oss", "GPT-OSS"))
		return json_pack("{s:{s:s}}", "reasoning", "effort", effort);
	return json_pack("{s:s}", "reasoning_effort", effort);
}

static void encode_tail(struct buf *out, struct sampling *sampling)
{
	json_t *fields = model_fields(sampling);

	/* A history with calls is refused unless some tool is on offer. */
	if (sampling->has_calls && !sampling->has_tools)
		emit(out, ",'toolConfig':{'tools':[{'toolSpec':{'name':'none','description':"
			  "'No tool is available. Do not call this.',"
			  "'inputSchema':{'json':{'type':'object','properties':{}}}}}]}");
	emit(out, ",'inferenceConfig':{");
	if (sampling->max_tokens)
		emit(out, ",'maxTokens':%d", sampling->max_tokens);
	if (sampling->temperature >= 0)
		emit(out, ",'temperature':%f", sampling->temperature);
	emit(out, "}");
	if (json_object_size(fields)) {
		emit(out, ",'additionalModelRequestFields':");
		json_add(out, fields);
	}
	json_decref(fields);
}

const struct encoder bedrock_encoder = {
	.head = encode_head,
	.user = encode_user,
	.assistant = encode_assistant,
	.results = encode_results,
	.tail = encode_tail,
	.cache_marker = cache_point,
	.id_len_max = 64,
	.checks_own_ids = true,
};
