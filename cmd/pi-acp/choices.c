/* What the editor offers its user: the model, the thinking level, and templates as commands. */
#include "acp.h"
#include "front/catalog.h"

/* The current value is always one of the choices. */
static json_t *describe_option(const char *id, const char *name, const char *category,
			       const char *current, const json_t *values)
{
	json_t *choices = json_array(), *value;
	size_t index;

	if (!json_lists(values, current))
		json_array_append_new(choices,
				      json_pack("{ss ss}", "value", current, "name", current));
	json_array_foreach (values, index, value)
		json_array_append_new(choices, json_pack("{sO sO}", "value", value, "name", value));
	return json_pack("{ss ss ss ss ss so}", "id", id, "name", name, "category", category,
			 "type", "select", "currentValue", current, "options", choices);
}

json_t *choices_describe(struct editor_session *session)
{
	json_t *model = catalog_probe_model(&session->front, NULL, NULL);
	json_t *listed = catalog_list_models(&session->front, NULL);
	json_t *options = json_array(), *names = json_array();

	for (size_t i = 0; i < json_array_size(listed); i++)
		json_array_append(names, json_object_get(json_array_get(listed, i), "model"));
	if (model || json_array_size(names))
		json_array_append_new(
			options, describe_option("model", "Model", "model",
						 json_get_string(model, "model", "none"), names));
	if (model)
		json_array_append_new(
			options, describe_option("thinking", "Thinking", "thought_level",
						 json_get_string(model, "thinkingLevel", "off"),
						 json_object_get(model, "thinkingLevels")));
	json_decref(session->model);
	session->model = model;
	json_decref(meter_read(&session->meter, &session->front, model, NULL));
	json_decref(names);
	json_decref(listed);
	return options;
}

static bool is_offered(struct editor_session *session, const char *id, const char *value)
{
	json_t *options = choices_describe(session), *option, *choice;
	bool offered = false;
	size_t index, position;

	json_array_foreach (options, index, option)
		json_array_foreach (json_object_get(option, "options"), position, choice)
			offered |= json_member_is(option, "id", id) &&
				   json_member_is(choice, "value", value);
	json_decref(options);
	return offered;
}

void do_set_option(struct request *request)
{
	struct editor_session *session = request->session;
	const char *id = json_get_string(request->params, "configId", "");
	const char *value = json_get_string(request->params, "value", "");
	enum setting_id setting = strcmp(id, "model") ? SET_THINKING : SET_MODEL;

	front_refresh(&session->front, NULL);
	if (!is_offered(session, id, value))
		buf_printf(&request->error,
			   "'%.200s' is not a value that the option '%.200s' offers", value, id);
	else if (!front_set(&session->front, setting, value, &request->error))
		request->code = WIRE_FAILED;
	else
		wire_answer_new(request->id,
				json_pack("{so}", "configOptions", choices_describe(session)));
}

void choices_send_commands(struct editor_session *session)
{
	json_t *templates = front_ask(&session->front, WORDS("pi-prompt", "--list"), NULL);
	json_t *commands = json_array(), *each;
	size_t index;

	json_array_foreach (templates, index, each) {
		const char *hint = json_get_string(each, "argumentHint", NULL);

		json_array_append_new(commands,
				      json_pack("{ss ss so*}", "name",
						json_get_string(each, "name", ""), "description",
						json_get_string(each, "description", ""), "input",
						hint ? json_pack("{ss}", "hint", hint) : NULL));
	}
	updates_send_new(session, "available_commands_update",
			 json_pack("{so}", "availableCommands", commands));
	json_decref(templates);
}
