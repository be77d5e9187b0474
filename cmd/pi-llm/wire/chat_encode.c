/* Requests for openai-completions, in the dialects of its many hosts. */
#include "wire/wire.h"

static void encode_head(struct buf *out, const struct model *model, struct span system,
			json_t *tools)
{
	bool is_developer = model_has(model, DEVELOPER_ROLE) && model->thinks == THINKS;
	const char *role = is_developer ? "developer" : "system";
	bool marked = model_has(model, CACHE_MARKERS);
	size_t index;
	json_t *tool;

	emit(out, "{'model':%s,'stream':true", model->id);
	json_array_foreach (tools, index, tool) {
		emit(out, index ? "," : ",'tools':[");
		emit(out, "{'type':'function','function':");
		json_add(out, tool);
		emit(out, index + 1 < json_array_size(tools) ? "}"
			  : marked                           ? CACHE_MARKER "}]"
							     : "}]");
	}
	emit(out, ",'messages':[");
	if (system.data && marked)
		emit(out, "{'role':%s,'content':[{'type':'text','text':%j" CACHE_MARKER "}]},",
		     role, system);
	else if (system.data)
		emit(out, "{'role':%s,'content':%j},", role, system);
}

static void add_if_image(struct buf *out, const struct part *part)
{
	if (part->kind == PART_IMAGE)
		emit(out, ",{'type':'image_url','image_url':{'url':'data:%c;base64,%c'}}",
		     part->mime_type, part->data);
}

static void close_text_part(struct body *body)
{
	if (model_has(body->model, CACHE_MARKERS))
		body->marker_at = body->text.len;
	emit(&body->text, "}");
}

/* A plain string suits every host, but can't carry a cache marker. */
static void add_text_content(struct body *body, const struct content *content)
{
	bool marked = model_has(body->model, CACHE_MARKERS);

	if (marked)
		emit(&body->text, "[{'type':'text','text':");
	if (content_count(content, PART_TEXT))
		content_join(&body->text, content, PART_TEXT, "\\n");
	else
		emit(&body->text, "'(see the image below)'");
	if (marked) {
		close_text_part(body);
		emit(&body->text, "]");
	}
}

static void encode_user(struct body *body, const struct content *content)
{
	struct buf *out = &body->text;

	emit(out, ",{'role':'user','content':");
	if (!content_count(content, PART_IMAGE)) {
		add_text_content(body, content);
		emit(out, "}");
		return;
	}
	emit(out, "[");
	FOR_EACH_PART (part, content) {
		add_if_image(out, part);
		if (part->kind == PART_TEXT) {
			emit(out, ",{'type':'text','text':%j", part->text);
			close_text_part(body);
		}
	}
	emit(out, "]}");
}

/* A signature is the name of the field that the thinking came in, or OpenRouter's array. */
static void add_thinking(struct buf *out, const struct model *model, const struct content *content)
{
	static const char *const fields[] = { "reasoning_content", "reasoning", "reasoning_text" };
	const char *field = NULL;
	struct buf details = { 0 };

	FOR_EACH_PART (part, content) {
		for (size_t i = 0; !field && i < COUNT_OF(fields); i++)
			if (scan_string_is(part->signature, fields[i]))
				field = fields[i];
		if (!details.len && span_starts_with(part->signature, "\"["))
			scan_add_string(&details, part->signature);
	}
	if (scan_is_valid_within(buf_span(&details), 4))
		emit(out, ",'reasoning_details':%j", buf_span(&details));
	if (model_has(model, REASONING_CONTENT) && model->thinks != THINKS_NEVER)
		field = fields[0];
	if (field) {
		emit(out, ",%s:", field);
		content_join(out, content, PART_THINKING, "\\n");
	}
	buf_release(&details);
}

static bool has_text(const struct content *content, enum part_kind kind)
{
	FOR_EACH_PART (part, content)
		if (part->kind == kind && !string_is_blank(part->text))
			return true;
	return false;
}

static void add_content_with_thinking(struct buf *out, const struct content *content)
{
	emit(out, "[");
	FOR_EACH_PART (part, content) {
		if (part->kind == PART_THINKING)
			emit(out, ",{'type':'thinking','thinking':[{'type':'text','text':%j}]}",
			     part->text);
		else if (!string_is_blank(part->text))
			emit(out, ",{'type':'text','text':%j}", part->text);
	}
	emit(out, "]");
}

static void encode_assistant(struct body *body, const struct content *content)
{
	struct buf *out = &body->text;
	size_t calls = 0;

	emit(out, ",{'role':'assistant','content':");
	if (model_has(body->model, THINKING_IN_CONTENT) && has_text(content, PART_THINKING)) {
		add_content_with_thinking(out, content);
	} else {
		if (has_text(content, PART_TEXT))
			content_join(out, content, PART_TEXT, "");
		else
			emit(out, "null");
		add_thinking(out, body->model, content);
	}
	FOR_EACH_PART (part, content) {
		if (part->kind != PART_CALL)
			continue;
		emit(out, calls++ ? "," : ",'tool_calls':[");
		emit(out, "{'id':%s,'type':'function','function':{'name':%s,'arguments':%q}",
		     part->wire_id, part->name, part->arguments);
		if (part->signature.data && !span_starts_with(part->signature, "\"{"))
			emit(out, ",'extra_content':{'google':{'thought_signature':%j}}",
			     part->signature);
		emit(out, "}");
	}
	emit(out, calls ? "]}" : "}");
}

/* A result can't hold an image, so a user message brings them. */
static void encode_results(struct body *body, const struct result *results, size_t count)
{
	struct buf *out = &body->text;
	size_t images = 0;

	for (size_t i = 0; i < count; i++) {
		emit(out, ",{'role':'tool','tool_call_id':%s,", results[i].call->wire_id);
		if (model_has(body->model, NAMED_RESULTS))
			emit(out, "'name':%s,", results[i].call->name);
		emit(out, "'content':");
		add_text_content(body, &results[i].content);
		emit(out, "}");
		images += content_count(&results[i].content, PART_IMAGE);
	}
	if (!images)
		return;
	if (model_has(body->model, BRIDGE_AFTER_RESULTS))
		emit(out, ",{'role':'assistant','content':'(results received)'}");
	emit(out,
	     ",{'role':'user','content':[{'type':'text','text':'Images from the tool results:'}");
	for (size_t i = 0; i < count; i++)
		FOR_EACH_PART (part, &results[i].content)
			add_if_image(out, part);
	emit(out, "]}");
}

/* How each `thinkingFormat` turns thinking on and off, and whether an effort goes with it. */
static const struct thinking_format {
	const char *name, *member, *on, *off;
	bool with_effort;
} thinking_formats[] = {
	{ "deepseek", "thinking", "{'type':'enabled'}", "{'type':'disabled'}", true },
	{ "zai", "thinking", "{'type':'enabled','clear_thinking':false}", "{'type':'disabled'}",
	  true },
	{ "together", "reasoning", "{'enabled':true}", "{'enabled':false}", true },
	{ "qwen", "enable_thinking", "true", "false", true },
	{ "qwen-chat-template", "chat_template_kwargs",
	  "{'enable_thinking':true,'preserve_thinking':true}",
	  "{'enable_thinking':false,'preserve_thinking':true}", false },
	{ "openrouter", "reasoning", "{'effort':%s}", "{'effort':'none'}", false },
	{ "string-thinking", "thinking", "%s", "'none'", false },
};

static void set_thinking(struct settings *settings)
{
	const char *name = settings->model->thinking_format;
	bool on = settings->level != LEVEL_OFF;
	bool with_effort = on || strcmp(settings->effort, "off") != 0;

	for (size_t i = 0; name && i < COUNT_OF(thinking_formats); i++) {
		const struct thinking_format *format = &thinking_formats[i];
		struct buf value = { 0 };

		if (strcmp(format->name, name) != 0)
			continue;
		emit(&value, on ? format->on : format->off, settings->effort);
		json_object_set_new(settings->members, format->member,
				    json_parse(buf_span(&value), NULL));
		buf_release(&value);
		with_effort = on && format->with_effort;
	}
	if (with_effort && !model_has(settings->model, NO_EFFORT))
		json_object_set_new(settings->members, "reasoning_effort",
				    json_string(settings->effort));
}

static void encode_settings(struct settings *settings)
{
	const struct model *model = settings->model;
	json_t *members = settings->members;

	if (!model_has(model, NO_STREAM_OPTIONS))
		json_object_set_new(members, "stream_options",
				    json_pack("{s:b}", "include_usage", true));
	if (model_has(model, STORE))
		json_object_set_new(members, "store", json_false());
	if (model_has(model, EAGER_ARGUMENTS) && settings->has_tools)
		json_object_set_new(members, "tool_stream", json_true());
	if (settings->session_id)
		json_object_set_new(members, "prompt_cache_key", json_string(settings->session_id));
	if (settings->max_tokens)
		json_object_set_new(members,
				    model_has(model, MAX_COMPLETION_TOKENS)
					    ? "max_completion_tokens"
					    : "max_tokens",
				    json_integer(settings->max_tokens));
	if (settings->temperature >= 0)
		json_object_set_new(members, "temperature", json_real(settings->temperature));
	if (settings->effort)
		set_thinking(settings);
}

const struct encoder chat_encoder = {
	.head = encode_head,
	.user = encode_user,
	.assistant = encode_assistant,
	.results = encode_results,
	.settings = encode_settings,
	.id_len_max = 40,
};
