/* Requests for google-generative-ai. */
#include <ctype.h>

#include "request/url.h"
#include "wire/wire.h"

/* Google's stand-in for the signature of a call that another model made. */
#define FOREIGN_SIGNATURE "skip_thought_signature_validator"

/* Call ids, images in results and thinking levels came with Gemini 3. */
static bool predates_gemini_3(const struct model *model)
{
	return strstr(model->id, "gemini-1.") || strstr(model->id, "gemini-2.");
}

static void encode_path(struct buf *out, const struct model *model)
{
	buf_add_text(out, "/models/");
	url_add_escaped(out, model->id + (span_starts_with(span_of(model->id), "models/") ? 7 : 0));
}

/* Gemini ignores `const`, but obeys an `enum` of one. */
static void replace_const(json_t *schema)
{
	const char *key, *name;
	json_t *value, *subschema;
	size_t index;

	if (json_object_get(schema, "const")) {
		json_object_set_new(schema, "enum",
				    json_pack("[O]", json_object_get(schema, "const")));
		json_object_del(schema, "const");
	}
	json_array_foreach (schema, index, subschema)
		replace_const(subschema);
	json_object_foreach (schema, key, value) {
		if (options_is_choice("properties|patternProperties|$defs|definitions", key)) {
			json_object_foreach (value, name, subschema)
				replace_const(subschema);
		} else if (!options_is_choice("enum|default|examples", key)) {
			replace_const(value);
		}
	}
}

static void encode_head(struct buf *out, const struct model *model, struct span system,
			json_t *tools)
{
	size_t index;
	json_t *tool;

	(void)model;
	emit(out, "{");
	if (system.data)
		emit(out, "'systemInstruction':{'parts':[{'text':%j}]}", system);
	json_array_foreach (tools, index, tool) {
		replace_const(json_object_get(tool, "parameters"));
		json_object_set(tool, "parametersJsonSchema", json_object_get(tool, "parameters"));
		json_object_del(tool, "parameters");
	}
	if (json_array_size(tools)) {
		emit(out, ",'tools':[{'functionDeclarations':");
		json_add(out, tools);
		emit(out, "}]");
	}
	emit(out, ",'contents':[");
}

static void add_if_image(struct buf *out, const struct part *part)
{
	if (part->kind == PART_IMAGE)
		emit(out, ",{'inlineData':{'mimeType':%j,'data':%j}}", part->mime_type, part->data);
}

static void encode_user(struct body *body, const struct content *content)
{
	emit(&body->text, ",{'role':'user','parts':[");
	FOR_EACH_PART (part, content) {
		if (part->kind == PART_TEXT)
			emit(&body->text, ",{'text':%j}", part->text);
		add_if_image(&body->text, part);
	}
	emit(&body->text, "]}");
}

static void add_name_and_id(struct body *body, const struct part *call)
{
	emit(&body->text, "'name':%s", call->name);
	if (!predates_gemini_3(body->model))
		emit(&body->text, ",'id':%s", call->wire_id);
}

/* Gemini 3 refuses a turn whose first call has no signature. */
static void encode_assistant(struct body *body, const struct content *content)
{
	bool needs_signature = strstr(body->model->id, "gemini") && !predates_gemini_3(body->model);
	struct buf *out = &body->text;

	emit(out, ",{'role':'model','parts':[");
	FOR_EACH_PART (part, content) {
		if (part->kind == PART_CALL) {
			emit(out, ",{'functionCall':{");
			add_name_and_id(body, part);
			emit(out, ",'args':%j}", part->arguments);
		} else {
			emit(out,
			     part->kind == PART_THINKING ? ",{'text':%j,'thought':true"
							 : ",{'text':%j",
			     part->text);
		}
		if (part->signature.data)
			emit(out, ",'thoughtSignature':%j", part->signature);
		else if (part->kind == PART_CALL && needs_signature)
			emit(out, ",'thoughtSignature':'" FOREIGN_SIGNATURE "'");
		needs_signature &= part->kind != PART_CALL;
		emit(out, "}");
	}
	emit(out, "]}");
}

static void add_result(struct body *body, const struct result *result)
{
	struct buf *out = &body->text;

	emit(out, ",{'functionResponse':{");
	add_name_and_id(body, result->call);
	emit(out, ",'response':{%s:", result->is_error ? "error" : "output");
	if (content_count(&result->content, PART_TEXT))
		content_join(out, &result->content, PART_TEXT, "\\n");
	else
		emit(out, "'(see the image)'");
	emit(out, "}");
	if (content_count(&result->content, PART_IMAGE) && !predates_gemini_3(body->model)) {
		emit(out, ",'parts':[");
		FOR_EACH_PART (part, &result->content)
			add_if_image(out, part);
		emit(out, "]");
	}
	emit(out, "}}");
}

static void encode_results(struct body *body, const struct result *results, size_t count)
{
	struct buf *out = &body->text;
	size_t images = 0;

	emit(out, ",{'role':'user','parts':[");
	for (size_t i = 0; i < count; i++) {
		add_result(body, &results[i]);
		images += content_count(&results[i].content, PART_IMAGE);
	}
	if (images && predates_gemini_3(body->model)) {
		emit(out, "]},{'role':'user','parts':[{'text':'Images from the tool results:'}");
		for (size_t i = 0; i < count; i++)
			FOR_EACH_PART (part, &results[i].content)
				add_if_image(out, part);
	}
	emit(out, "]}");
}

static int thinking_budget(const struct settings *settings)
{
	if (settings->level >= LEVEL_HIGH)
		return strstr(settings->model->id, "-pro") ? 32768 : 24576;
	if (settings->level == LEVEL_MINIMAL)
		return strstr(settings->model->id, "-lite") ? 512 : 128;
	return settings->level == LEVEL_LOW ? 2048 : 8192;
}

static json_t *thinking_config(const struct settings *settings)
{
	struct buf level = { 0 };

	if (settings->level == LEVEL_OFF)
		return json_pack("{s:i}", "thinkingBudget", 0);
	if (predates_gemini_3(settings->model))
		return json_pack("{s:b, s:i}", "includeThoughts", true, "thinkingBudget",
				 thinking_budget(settings));
	for (const char *at = settings->effort; *at; at++)
		buf_add_char(&level, (char)toupper((unsigned char)*at));
	json_t *config =
		json_pack("{s:b, s:s}", "includeThoughts", true, "thinkingLevel", buf_text(&level));
	buf_release(&level);
	return config;
}

static void encode_settings(struct settings *settings)
{
	json_t *config = json_object();

	if (settings->max_tokens)
		json_object_set_new(config, "maxOutputTokens", json_integer(settings->max_tokens));
	if (settings->temperature >= 0)
		json_object_set_new(config, "temperature", json_real(settings->temperature));
	if (settings->effort)
		json_object_set_new(config, "thinkingConfig", thinking_config(settings));
	json_object_set_new(settings->members, "generationConfig", config);
}

const struct encoder gemini_encoder = {
	.head = encode_head,
	.user = encode_user,
	.assistant = encode_assistant,
	.results = encode_results,
	.settings = encode_settings,
	.path = encode_path,
	.id_len_max = 64,
};
