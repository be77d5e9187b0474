#include "front/catalog.h"

/* Nothing is known of what --llm-cmd runs, but clients insist on a model. */
static json_t *describe_stage(const char *name, const char *level)
{
	const char *slash = name ? strchr(name, '/') : NULL;
	const char *id = slash ? slash + 1 : name ? name : "default";
	struct span provider =
		slash ? (struct span){ name, (size_t)(slash - name) } : span_of(CATALOG_STAGE_API);
	const char *top_level = level && is_one_of(level, "xhigh|max") ? level : NULL;

	return json_pack("{ss so ss ss ss sb s[ss] ss s[sssss s*]}", "model", name ? name : id,
			 "provider", json_text(provider), "id", id, "name", id, "api",
			 CATALOG_STAGE_API, "reasoning", true, "input", "text", "image",
			 "thinkingLevel", level ? level : "off", "thinkingLevels", "off", "minimal",
			 "low", "medium", "high", top_level);
}

static json_t *ask_llm(struct front *front, const char *type, const char *name, struct buf *error)
{
	const struct settings *settings = &front->setup.settings;
	const char *level = settings_text(settings, SET_THINKING);
	struct buf complaint = { 0 };

	if (!name)
		name = settings_text(settings, SET_MODEL);
	if (settings_count(settings, SET_LLM_CMD))
		return describe_stage(name, level);

	json_t *request = json_pack("{ss so* ss*}", "type", type, "model",
				    name ? json_text(span_of(name)) : NULL, "thinkingLevel", level);
	json_t *reply = front_ask_one_new(front, WORDS("pi-llm"), request, &complaint);
	json_t *model = json_member_is(reply, "type", "model") ? json_incref(reply) : NULL;
	if (!model && error)
		buf_add_text(error, json_get_string(json_object_get(reply, "error"), "errorMessage",
						    buf_text(&complaint)));
	json_object_del(model, "type");
	json_decref(reply);
	buf_release(&complaint);
	return model;
}

json_t *catalog_describe_model(struct front *front, const char *name, struct buf *error)
{
	return ask_llm(front, "describe", name, error);
}

json_t *catalog_probe_model(struct front *front, const char *name, struct buf *error)
{
	return ask_llm(front, "probe", name, error);
}

json_t *catalog_list_models(struct front *front, struct buf *error)
{
	size_t index;
	json_t *model;

	if (settings_count(&front->setup.settings, SET_LLM_CMD))
		return json_array();
	json_t *models =
		front_ask(front, WORDS("pi-llm", "--list-models", "--json", "--offline"), error);
	json_array_foreach (models, index, model)
		json_set_default_new(model, "model",
				     json_textf("%s/%s", json_get_string(model, "provider", ""),
						json_get_string(model, "id", "")));
	return models;
}

const char *catalog_next_level(const json_t *model)
{
	const json_t *levels = json_object_get(model, "thinkingLevels");
	size_t count = json_array_size(levels), current = 0;

	for (size_t i = 0; i < count; i++)
		if (json_equal(json_array_get(levels, i), json_object_get(model, "thinkingLevel")))
			current = i;
	return count > 1 ? json_string_value(json_array_get(levels, (current + 1) % count)) : NULL;
}
