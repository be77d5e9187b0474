/* Requests for google-generative-ai. */
#include <ctype.h>

#include "wire/encoder.h"

/* Google's stand-in for the signature of a call that another model made. */
#define FOREIGN_SIGNATURE "skip_thought_signature_validator"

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
	if (!model_has(body->model, NO_CALL_IDS))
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

static bool encode_results(struct body *body, const struct result *results, size_t count)
{
	emit(&body->text, ",{'role':'user','parts':[");
	for (size_t i = 0; i < count; i++)
		add_result(body, &results[i]);
	emit(&body->text, "]}");
	return !predates_gemini_3(body->model);
}

static int64_t thinking_budget(const struct sampling *sampling)
{
	if (!predates_gemini_3(sampling->model))
		return -1; /* as much as it likes */
	if (sampling->level >= LEVEL_HIGH)
		return strstr(sampling->model->id, "-pro") ? 32768 : 24576;
	if (sampling->level == LEVEL_MINIMAL)
		return strstr(sampling->model->id, "-lite") ? 512 : 128;
	return sampling->level == LEVEL_LOW ? 2048 : 8192;
}

static void add_thinking_config(struct buf *out, const struct sampling *sampling)
{
	char level[32] = "";

	for (size_t i = 0; sampling->effort[i] && i + 1 < sizeof(level); i++)
		level[i] = (char)toupper((unsigned char)sampling->effort[i]);
	emit(out, ",'thinkingConfig':");
	if (sampling->level == LEVEL_OFF)
		emit(out, "{'thinkingBudget':0}");
	else if (model_has(sampling->model, THINKING_BUDGET))
		emit(out, "{'includeThoughts':true,'thinkingBudget':%d}",
		     thinking_budget(sampling));
	else
		emit(out, "{'includeThoughts':true,'thinkingLevel':%s}", level);
}

static void encode_tail(struct buf *out, struct sampling *sampling)
{
	emit(out, ",'generationConfig':{");
	if (sampling->max_tokens)
		emit(out, ",'maxOutputTokens':%d", sampling->max_tokens);
	if (sampling->temperature >= 0)
		emit(out, ",'temperature':%f", sampling->temperature);
	if (sampling->effort)
		add_thinking_config(out, sampling);
	emit(out, "}");
}

const struct encoder gemini_encoder = {
	.head = encode_head,
	.user = encode_user,
	.assistant = encode_assistant,
	.results = encode_results,
	.tail = encode_tail,
	.id_len_max = 64,
};
