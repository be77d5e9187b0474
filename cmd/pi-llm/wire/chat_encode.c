/* Requests for openai-completions, in the dialects of its many hosts. */
#include "wire/encoder.h"

static void encode_head(struct buf *out, const struct model *model, struct span system,
			json_t *tools)
{
	bool is_developer = model_has(model, DEVELOPER_ROLE) && model->thinks == THINKS;
	const char *role = is_developer ? "developer" : "system";
	bool marked = model_has(model, CACHE_MARKERS);
	size_t index;
	json_t *tool;

	emit(out, "{'model':%s,'stream':true", model->served_id);
	json_array_foreach (tools, index, tool) {
		emit(out, index ? "," : ",'tools':[");
		emit(out, "{'type':'function','function':");
		json_add(out, tool);
		if (marked && index + 1 == json_array_size(tools))
			emit(out, cache_control(model));
		emit(out, index + 1 < json_array_size(tools) ? "}" : "}]");
	}
	emit(out, ",'messages':[");
	if (system.data && marked) {
		emit(out, "{'role':%s,'content':[{'type':'text','text':%j", role, system);
		emit(out, cache_control(model));
		emit(out, "}]},");
	} else if (system.data) {
		emit(out, "{'role':%s,'content':%j},", role, system);
	}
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
		if (part->kind == PART_TEXT) {
			emit(out, ",{'type':'text','text':%j", part->text);
			close_text_part(body);
		} else {
			emit(out, ",{'type':'image_url','image_url':{'url':'data:%c;base64,%c'}}",
			     part->mime_type, part->data);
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
	if (model_has(body->model, THINKING_IN_CONTENT) &&
	    content_has_text(content, PART_THINKING)) {
		add_content_with_thinking(out, content);
	} else {
		if (content_has_text(content, PART_TEXT))
			content_join(out, content, PART_TEXT, "");
		else
			emit(out, model_has(body->model, CONTENT_IS_NEVER_NULL) ? "''" : "null");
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

static void add_marked_error(struct buf *out, const struct content *content)
{
	struct buf text = { 0 };

	content_join(&text, content, PART_TEXT, "\\n");
	emit(out, "'[tool error] %c'", buf_span(&text));
	buf_release(&text);
}

static bool encode_results(struct body *body, const struct result *results, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		emit(&body->text, ",{'role':'tool','tool_call_id':%s,", results[i].call->wire_id);
		if (model_has(body->model, NAMED_RESULTS))
			emit(&body->text, "'name':%s,", results[i].call->name);
		emit(&body->text, "'content':");
		if (results[i].is_error && model_has(body->model, MARKED_ERRORS))
			add_marked_error(&body->text, &results[i].content);
		else
			add_text_content(body, &results[i].content);
		emit(&body->text, "}");
	}
	return false;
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
	{ "baseten", "chat_template_args", "{'enable_thinking':true}", "{'enable_thinking':false}",
	  true },
	{ "openrouter", "reasoning", "{'effort':%s}", "{'effort':%s}", false },
	{ "string-thinking", "thinking", "%s", "%s", false },
};

static void add_thinking_switch(struct buf *out, const struct sampling *sampling)
{
	const char *name = sampling->model->thinking_format;
	bool on = sampling->level != LEVEL_OFF;
	bool with_effort = on || strcmp(sampling->effort, "off") != 0;

	for (size_t i = 0; name && i < COUNT_OF(thinking_formats); i++) {
		const struct thinking_format *format = &thinking_formats[i];

		if (strcmp(format->name, name) != 0)
			continue;
		emit(out, ",%s:", format->member);
		emit(out, on ? format->on : format->off, effort_named(sampling));
		with_effort &= format->with_effort && (on || !strcmp(name, "baseten"));
	}
	if (with_effort && !model_has(sampling->model, NO_EFFORT))
		emit(out, ",'reasoning_effort':%s", sampling->effort);
	if (model_has(sampling->model, THINKING_BUDGET) &&
	    level_budget(sampling->level, sampling->max_tokens) > 0)
		emit(out, ",'thinking_budget':%d",
		     level_budget(sampling->level, sampling->max_tokens));
}

static void encode_tail(struct buf *out, struct sampling *sampling)
{
	const struct model *model = sampling->model;

	if (!model_has(model, NO_STREAM_OPTIONS))
		emit(out, ",'stream_options':{'include_usage':true}");
	if (model_has(model, STORE))
		emit(out, ",'store':false");
	if (model_has(model, EAGER_ARGUMENTS) && sampling->has_tools)
		emit(out, ",'tool_stream':true");
	if (sampling->session_id)
		emit(out, ",'prompt_cache_key':%s", sampling->session_id);
	if (model_has(model, CACHE_KEY) && keeps_cache_long(model))
		emit(out, ",'prompt_cache_retention':'24h'");
	if (sampling->max_tokens)
		emit(out, ",%s:%d",
		     model_has(model, MAX_COMPLETION_TOKENS) ? "max_completion_tokens"
							     : "max_tokens",
		     sampling->max_tokens);
	if (sampling->temperature >= 0)
		emit(out, ",'temperature':%f", sampling->temperature);
	if (sampling->effort)
		add_thinking_switch(out, sampling);
}

const struct encoder chat_encoder = {
	.head = encode_head,
	.user = encode_user,
	.assistant = encode_assistant,
	.results = encode_results,
	.tail = encode_tail,
	.cache_marker = cache_control,
	.id_len_max = 40,
};
