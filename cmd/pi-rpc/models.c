#include "models.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "commands.h"
#include "pi/setup.h"
#include "settings.h"

#define STAGE_PROVIDER "llm-cmd"

static json_t *ask_llm(struct rpc *rpc, const char *const *words, json_t *request,
		       struct buf *error)
{
	struct list argv = { 0 };

	list_add_words(&argv, words);
	settings_add_flags(&rpc->setup.settings, SETTING_PROVIDER, &argv);
	json_t *lines = rpc_ask(rpc, &argv, request, error);
	list_release(&argv);
	return lines;
}

/* Nothing is known of what --llm-cmd runs, but clients insist on a model. */
static json_t *describe_stage(const char *name, const char *level)
{
	const char *slash = name ? strchr(name, '/') : NULL;
	const char *id = slash ? slash + 1 : name ? name : "default";
	struct span provider =
		slash ? (struct span){ name, (size_t)(slash - name) } : span_of(STAGE_PROVIDER);
	const char *top_level = level && is_one_of(level, "xhigh|max") ? level : NULL;

	return json_pack("{ss so ss ss ss sb s[ss] ss s[sssss s*]}", "model", name ? name : id,
			 "provider", json_text(provider), "id", id, "name", id, "api",
			 STAGE_PROVIDER, "reasoning", true, "input", "text", "image",
			 "thinkingLevel", level ? level : "off", "thinkingLevels", "off", "minimal",
			 "low", "medium", "high", top_level);
}

/* A model as the next run would use it. Without a name, the one that it would choose. */
static json_t *describe(struct rpc *rpc, const char *name, struct buf *error)
{
	struct settings *settings = &rpc->setup.settings;

	const char *level = settings_text(settings, SET_THINKING);
	if (!name)
		name = settings_text(settings, SET_MODEL);
	if (settings_count(settings, SET_LLM_CMD))
		return describe_stage(name, level);

	json_t *request = json_pack("{ss ss* ss*}", "type", "describe", "model", name,
				    "thinkingLevel", level);
	json_t *model = rpc_first_new(ask_llm(rpc, WORDS("pi-llm"), request, error));
	json_object_del(model, "type");
	return model;
}

json_t *models_current(struct rpc *rpc)
{
	struct buf ignored = { 0 };
	json_t *model = describe(rpc, NULL, &ignored);

	buf_release(&ignored);
	return model;
}

/* The position of a model in the list, or the list's size. A NULL id is any. */
static size_t find(const json_t *models, const char *provider, const char *id)
{
	size_t at = 0;

	for (const json_t *model; (model = json_array_get(models, at)); at++)
		if (json_member_is(model, "provider", provider) &&
		    (!id || json_member_is(model, "id", id)))
			break;
	return at;
}

/* Those that have a key, and the current one, whose place goes to *position (optional). */
static json_t *available(struct rpc *rpc, size_t *position, struct buf *error)
{
	json_t *current = models_current(rpc);
	json_t *models =
		settings_count(&rpc->setup.settings, SET_LLM_CMD)
			? json_array()
			: ask_llm(rpc, WORDS("pi-llm", "--list-models", "--json", "--offline"),
				  NULL, error);
	size_t at = find(models, json_get_string(current, "provider", ""),
			 json_get_string(current, "id", ""));

	if (current) {
		json_array_remove(models, at);
		json_array_insert_new(models, at, current);
	}
	if (position)
		*position = at;
	return models;
}

static char *name_of(const json_t *model)
{
	const char *name = json_get_string(model, "model", NULL);

	return name ? xstrdup(name)
		    : xformat("%s/%s", json_get_string(model, "provider", ""),
			      json_get_string(model, "id", ""));
}

/* Returns the model as it is now in use. */
static json_t *choose(struct rpc *rpc, const json_t *wanted, struct buf *error)
{
	char *name = name_of(wanted);
	json_t *model = describe(rpc, name, error);

	if (model && !settings_choose(rpc, SET_MODEL, name, error)) {
		json_decref(model);
		model = NULL;
	}
	free(name);
	return model;
}

void models_prefer_provider(struct rpc *rpc, const char *provider, struct buf *error)
{
	json_t *models = available(rpc, NULL, error);
	const json_t *first = json_array_get(models, find(models, provider, NULL));

	if (first)
		json_decref(choose(rpc, first, error));
	else if (models)
		buf_printf(error, "no model of %s is available; set its key, or add --model",
			   provider);
	json_decref(models);
}

void do_get_available_models(struct rpc *rpc, struct rpc_call *call)
{
	call->data = json_pack("{so*}", "models", available(rpc, NULL, &call->error));
}

void do_set_model(struct rpc *rpc, struct rpc_call *call)
{
	const char *provider = argument(call, "provider");
	const char *id = argument(call, "modelId");
	json_t *models = available(rpc, NULL, &call->error);

	/* One that is not listed may still be one that pi-llm can reach. */
	size_t at = find(models, provider, id);
	if (json_array_append_new(models, json_pack("{ss ss}", "provider", provider, "id", id)) ==
	    0)
		call->data = choose(rpc, json_array_get(models, at), &call->error);
	json_decref(models);
}

/* The first model after the one at `at` that pi's enabledModels has, or NULL. */
static json_t *next_enabled(const json_t *models, size_t at)
{
	size_t count = json_array_size(models);

	for (size_t step = 1; step < count; step++)
		if (json_get_flag(json_array_get(models, (at + step) % count), "enabled"))
			return json_array_get(models, (at + step) % count);
	return NULL;
}

void do_cycle_model(struct rpc *rpc, struct rpc_call *call)
{
	size_t at;
	json_t *models = available(rpc, &at, &call->error);
	size_t count = json_array_size(models);
	bool is_scoped = json_array_size(pi_setup_get("enabledModels"));
	const json_t *next = is_scoped   ? next_enabled(models, at)
			     : count > 1 ? json_array_get(models, (at + 1) % count)
					 : NULL;
	json_t *model = next ? choose(rpc, next, &call->error) : NULL;

	call->data = model ? json_pack("{so ss sb}", "model", model, "thinkingLevel",
				       json_get_string(model, "thinkingLevel", "off"), "isScoped",
				       is_scoped)
			   : json_null();
	json_decref(models);
}

/* The current level's place among them goes to *position. */
static json_t *thinking_levels(struct rpc *rpc, size_t *position)
{
	json_t *model = models_current(rpc);
	json_t *levels = model ? json_incref(json_object_get(model, "thinkingLevels"))
			       : json_pack("[s]", "off");

	*position = 0;
	for (size_t i = 0; i < json_array_size(levels); i++)
		if (json_equal(json_array_get(levels, i), json_object_get(model, "thinkingLevel")))
			*position = i;
	json_decref(model);
	return levels;
}

static void choose_level(struct rpc *rpc, const char *level, struct buf *error)
{
	if (settings_choose(rpc, SET_THINKING, level, error))
		sink_add_json_new(&rpc->out, json_pack("{ss ss}", "type", "thinking_level_changed",
						       "level", level));
}

void do_get_available_thinking_levels(struct rpc *rpc, struct rpc_call *call)
{
	size_t at;

	call->data = json_pack("{so}", "levels", thinking_levels(rpc, &at));
}

void do_set_thinking_level(struct rpc *rpc, struct rpc_call *call)
{
	choose_level(rpc, argument(call, "level"), &call->error);
}

void do_cycle_thinking_level(struct rpc *rpc, struct rpc_call *call)
{
	size_t at;
	json_t *levels = thinking_levels(rpc, &at);
	size_t count = json_array_size(levels);
	json_t *next = count > 1 ? json_array_get(levels, (at + 1) % count) : NULL;

	if (next)
		choose_level(rpc, json_string_value(next), &call->error);
	call->data = next ? json_pack("{sO}", "level", next) : json_null();
	json_decref(levels);
}
