#include "model/model.h"

#include <stdlib.h>

void model_start(struct model *model, struct stage_host *host)
{
	stage_init(&model->stage, host, "llm stage", settings_text(model->settings, SET_LLM_CMD));
	if (!model->stage.name) {
		stage_init_toolkit(&model->stage, host, "llm stage", "pi-llm", true);
		settings_add_flags(model->settings, SETTING_PROVIDER, &model->stage.argv);
	}
	stage_warm_up(&model->stage);
}

/* Steals choice, which is {model, thinkingLevel}, each optional. */
static json_t *ask_pi_llm_new(struct model *model, json_t *choice, struct buf *error)
{
	json_object_set_new(choice, "type", json_string("describe"));
	json_t *reply = stage_ask_new(&model->stage, choice, error);

	if (!reply || json_member_is(reply, "type", "model"))
		return reply;
	buf_add_text(error, json_get_string(json_object_get(reply, "error"), "errorMessage",
					    "pi-llm cannot describe the model"));
	json_decref(reply);
	return NULL;
}

static json_t *choice_of(const struct model *model, const char *name)
{
	const char *level = settings_text(model->settings, SET_THINKING);

	return json_pack("{s:o*, s:s*}", "model", name ? json_text(span_of(name)) : NULL,
			 "thinkingLevel", level ? level : session_thinking_level(model->session));
}

/* With nothing chosen, a session stays with the model that it last used, if that can be had. */
static json_t *describe(struct model *model, struct buf *error)
{
	const char *name = settings_text(model->settings, SET_MODEL);
	const char *from_environment = getenv("PI_MODEL");
	const char *last_used = model->session->model.data;

	if (!name && from_environment && *from_environment)
		name = from_environment;
	if (settings_count(model->settings, SET_LLM_CMD))
		return choice_of(model, name);
	if (name || !last_used || settings_count(model->settings, SET_BASE_URL))
		return ask_pi_llm_new(model, choice_of(model, name), error);

	struct buf why_not = { 0 };
	json_t *described = ask_pi_llm_new(model, choice_of(model, last_used), &why_not);
	if (!described && (described = ask_pi_llm_new(model, choice_of(model, NULL), error)))
		complain("going on with %s, as this session's model, %s, cannot be used: %s",
			 json_get_string(described, "model", ""), last_used, why_not.data);
	buf_release(&why_not);
	return described;
}

int model_configure_new(struct model *model, struct span system_prompt, json_t *tools,
			struct buf *error)
{
	json_t *described = describe(model, error);
	int64_t given_window = settings_integer(model->settings, SET_CONTEXT_WINDOW);

	if (!described) {
		json_decref(tools);
		return -1;
	}
	json_decref(model->identity);
	model->is_unpriced = json_is_false(json_object_get(described, "priced"));
	model->identity = json_pack(
		"{s:s, s:s, s:s}", "api", json_get_string(described, "api", ""), "provider",
		json_get_string(described, "provider", ""), "model",
		json_get_string(described, "id", json_get_string(described, "model", "")));
	model->window =
		given_window ? given_window : json_get_integer(described, "contextWindow", 0);
	json_t *preamble =
		json_pack("{s:O?, s:O*, s:o, s:o}", "model", json_object_get(described, "model"),
			  "thinkingLevel", json_object_get(described, "thinkingLevel"),
			  "systemPrompt", json_text(system_prompt), "tools", tools);
	/* The stage keeps the messages that it holds only while the rest stays the same. */
	json_object_set(preamble, "sessionId", json_object_get(model->preamble, "sessionId"));
	if (!json_equal(preamble, model->preamble))
		buf_clear(&model->opening);
	json_decref(model->preamble);
	model->preamble = preamble;
	json_decref(described);
	return 0;
}

json_t *model_state(const struct model *model)
{
	return json_pack("{s:O?, s:s, s:s}", "model", json_object_get(model->preamble, "model"),
			 "thinkingLevel", json_get_string(model->preamble, "thinkingLevel", "off"),
			 "systemPrompt", json_get_string(model->preamble, "systemPrompt", ""));
}

void model_release(struct model *model)
{
	json_decref(model->identity);
	json_decref(model->preamble);
	buf_release(&model->opening);
	model->identity = model->preamble = NULL;
}
