/* The commands that list and choose models and thinking levels. */
#include "commands.h"
#include "front/catalog.h"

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
	json_t *current = catalog_describe_model(&rpc->front, NULL, NULL);
	json_t *models = catalog_list_models(&rpc->front, error);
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

/* Returns the model as it is now in use. */
static json_t *choose(struct rpc *rpc, const json_t *wanted, struct buf *error)
{
	const char *name = json_get_string(wanted, "model", "");
	json_t *model = catalog_describe_model(&rpc->front, name, error);

	if (model && front_set(&rpc->front, SET_MODEL, name, error))
		return model;
	json_decref(model);
	return NULL;
}

bool prefer_provider(struct rpc *rpc, const char *provider, struct buf *error)
{
	json_t *models = available(rpc, NULL, error);
	const json_t *first = json_array_get(models, find(models, provider, NULL));
	json_t *model = first ? choose(rpc, first, error) : NULL;
	bool chosen = model;

	if (models && !first)
		buf_printf(error, "no model of %s is available; set its key, or add --model",
			   provider);
	json_decref(model);
	json_decref(models);
	return chosen;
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
	json_t *unlisted = json_pack("{so}", "model", json_textf("%s/%s", provider, id));
	if (json_array_append_new(models, unlisted) == 0)
		call->data = choose(rpc, json_array_get(models, at), &call->error);
	json_decref(models);
}

/* The first model after the one at `at`, or NULL. With `is_scoped`, only pi's enabledModels count.
 */
static json_t *next_model(const json_t *models, size_t at, bool is_scoped)
{
	size_t count = json_array_size(models);

	for (size_t step = 1; step < count; step++)
		if (!is_scoped ||
		    json_get_flag(json_array_get(models, (at + step) % count), "enabled"))
			return json_array_get(models, (at + step) % count);
	return NULL;
}

void do_cycle_model(struct rpc *rpc, struct rpc_call *call)
{
	size_t at;
	json_t *models = available(rpc, &at, &call->error);
	bool is_scoped = json_array_size(front_pi_setting(&rpc->front, "enabledModels"));
	const json_t *next = next_model(models, at, is_scoped);
	json_t *model = next ? choose(rpc, next, &call->error) : NULL;

	call->data = model ? json_pack("{so ss sb}", "model", model, "thinkingLevel",
				       json_get_string(model, "thinkingLevel", "off"), "isScoped",
				       is_scoped)
			   : json_null();
	json_decref(models);
}

static void choose_level(struct rpc *rpc, const char *level, struct buf *error)
{
	if (front_set(&rpc->front, SET_THINKING, level, error))
		service_send_new(
			json_pack("{ss ss}", "type", "thinking_level_changed", "level", level));
}

void do_get_available_thinking_levels(struct rpc *rpc, struct rpc_call *call)
{
	json_t *model = catalog_describe_model(&rpc->front, NULL, NULL);

	call->data = model ? json_pack("{sO}", "levels", json_object_get(model, "thinkingLevels"))
			   : json_pack("{s[s]}", "levels", "off");
	json_decref(model);
}

void do_set_thinking_level(struct rpc *rpc, struct rpc_call *call)
{
	choose_level(rpc, argument(call, "level"), &call->error);
}

void do_cycle_thinking_level(struct rpc *rpc, struct rpc_call *call)
{
	json_t *model = catalog_describe_model(&rpc->front, NULL, NULL);
	const char *next = catalog_next_level(model);

	if (next)
		choose_level(rpc, next, &call->error);
	call->data = next ? json_pack("{ss}", "level", next) : json_null();
	json_decref(model);
}
