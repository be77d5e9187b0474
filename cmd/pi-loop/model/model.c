/* Which model is asked, and with what settings. */
#include "model/model.h"

#include <stdlib.h>

#include "model/system_prompt.h"
#include "agent.h"

void model_start(struct agent *agent)
{
	struct stage *stage = &agent->model.stage;

	stage_init(stage, &agent->abort.host, "llm stage", agent->config->loop.llm_cmd);
	if (!stage->name) {
		stage_init_toolkit(stage, &agent->abort.host, "llm stage", "pi-llm", true);
		list_add_all(&stage->argv, &agent->config->llm_arguments);
		stage_warm_up(stage);
	}
}

static json_t *ask_pi_llm(struct agent *agent, const char *name, struct buf *error)
{
	json_t *request = json_pack("{s:s, s:s*, s:O*}", "type", "describe", "model", name,
				    "thinkingLevel", json_object_get(agent->settings, "thinking"));
	json_t *reply = stage_ask_new(&agent->model.stage, request, error);

	if (!reply || json_member_is(reply, "type", "model"))
		return reply;
	buf_add_text(error, json_get_string(json_object_get(reply, "error"), "errorMessage",
					    "pi-llm cannot describe the model"));
	json_decref(reply);
	return NULL;
}

/* With nothing chosen, a session stays with the model that it last used, if that can be had. */
static json_t *describe(struct agent *agent, struct buf *error)
{
	const char *name = json_get_string(agent->settings, "model", NULL);
	const char *from_environment = getenv("PI_MODEL");
	bool chosen = name || (from_environment && *from_environment);

	if (agent->config->loop.llm_cmd)
		return json_pack("{s:o*, s:O*}", "model",
				 chosen ? json_text(span_of(name ? name : from_environment)) : NULL,
				 "thinkingLevel", json_object_get(agent->settings, "thinking"));
	const char *last_used = agent->session.model.data;
	if (chosen || !last_used || agent->config->llm.base_url)
		return ask_pi_llm(agent, name, error);

	struct buf why_not = { 0 };
	json_t *model = ask_pi_llm(agent, last_used, &why_not);
	if (!model && (model = ask_pi_llm(agent, NULL, error)))
		complain("going on with %s, as this session's model, %s, cannot be used: %s",
			 json_get_string(model, "model", ""), last_used, why_not.data);
	buf_release(&why_not);
	return model;
}

static void adopt(struct agent *agent, const json_t *described, struct span system_prompt)
{
	struct model *model = &agent->model;
	const char *name = json_get_string(described, "model", "");
	long given_window = agent->config->loop.context_window;

	json_decref(model->identity);
	model->identity = json_pack("{s:s, s:s, s:s}", "api", json_get_string(described, "api", ""),
				    "provider", json_get_string(described, "provider", ""), "model",
				    json_get_string(described, "id", name));
	model->window =
		given_window ? given_window : json_get_integer(described, "contextWindow", 0);
	json_decref(model->preamble);
	model->preamble = json_pack(
		"{s:O?, s:O*, s:o, s:o}", "model", json_object_get(described, "model"),
		"thinkingLevel", json_object_get(described, "thinkingLevel"), "systemPrompt",
		json_text(system_prompt), "tools", tools_definitions(&agent->tools));
	buf_clear(&model->opening);
	model->sent.pid = 0;
}

int model_configure(struct agent *agent, struct buf *error)
{
	struct buf prompt = { 0 };
	json_t *described = describe(agent, error);

	if (!described)
		return -1;
	system_prompt_build(agent->config, json_get_string(agent->settings, "system-prompt", NULL),
			    &prompt);
	adopt(agent, described, buf_span(&prompt));
	buf_release(&prompt);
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
}
