/* The commands that choose the model and its thinking level. */
#include "commands.h"
#include "front/catalog.h"
#include "picker.h"

static bool set(struct chat *chat, enum setting_id id, const char *value)
{
	if (!front_set(&chat->front, id, value, screen_error(&chat->screen)))
		return false;
	status_refresh(&chat->status, id == SET_MODEL ? &chat->screen : NULL);
	return true;
}

json_t *models_list(struct chat *chat)
{
	json_t *listed = catalog_list_models(&chat->front, NULL), *models = json_array(), *model;
	size_t index, favourites = 0;

	json_array_foreach (listed, index, model)
		json_array_insert_new(models,
				      json_get_flag(model, "enabled") ? favourites++ : index,
				      json_pack("{s:O}", "label", json_object_get(model, "model")));
	json_decref(listed);
	return models;
}

json_t *models_list_levels(struct chat *chat)
{
	const json_t *known = json_object_get(chat->status.model, "thinkingLevels");
	json_t *levels = json_array();

	for (size_t i = 0; i < json_array_size(known); i++)
		json_array_append_new(levels,
				      json_pack("{s:O}", "label", json_array_get(known, i)));
	return levels;
}

static void show_model(struct chat *chat)
{
	screen_notef(&chat->screen, NOTE_INFO, "model: %s",
		     chat->status.model ? status_model_name(&chat->status, "from --llm-cmd")
					: "none can be used");
}

/* A model that we don't know may be new, so a name that is given twice in a row is believed. */
static bool is_believed(struct chat *chat, const json_t *models, const char *name)
{
	static uint64_t doubted;
	struct buf near = { 0 };
	bool believed = picker_has(models, name, &near) || !json_array_size(models) ||
			settings_count(&chat->front.setup.settings, SET_BASE_URL) ||
			doubted == span_hash(span_of(name));

	doubted = believed ? 0 : span_hash(span_of(name));
	if (!believed)
		screen_notef(
			&chat->screen, NOTE_ERROR,
			"%s is not a known model%s\nGive the name again to use it all the same.",
			name, buf_text(&near));
	buf_release(&near);
	return believed;
}

static void choose_model(struct chat *chat, const json_t *models, const char *typed)
{
	json_t *model = catalog_describe_model(&chat->front, typed, screen_error(&chat->screen));
	const char *name = json_get_string(model, "model", NULL), *colon = strrchr(typed, ':');
	bool has_level =
		colon && is_one_of(colon + 1, THINKING_LEVELS) && name && strcmp(name, typed) != 0;

	if (name && is_believed(chat, models, name) && set(chat, SET_MODEL, name) &&
	    (!has_level || set(chat, SET_THINKING, colon + 1)))
		show_model(chat);
	json_decref(model);
}

void do_model(struct chat *chat, const char *typed)
{
	json_t *models = models_list(chat);

	if (!*typed)
		show_model(chat);
	if (!*typed && json_array_size(models))
		typed = json_get_string(picker_choose(chat, "model: ", models, PICK_FROM_START),
					"label", "");
	if (*typed)
		choose_model(chat, models, typed);
	json_decref(models);
}

void do_thinking(struct chat *chat, const char *level)
{
	if (*level && !set(chat, SET_THINKING, level))
		return;
	const char *in_force =
		json_get_string(chat->status.model, "thinkingLevel", "the model's default");
	if (*level && strcmp(level, in_force) != 0)
		screen_notef(&chat->screen, NOTE_INFO,
			     "thinking: %s, as this model has no level %s", in_force, level);
	else
		screen_notef(&chat->screen, NOTE_INFO, "thinking: %s", in_force);
}

void models_step_thinking(struct chat *chat)
{
	json_t *model = json_incref(chat->status.model); /* the level outlives the refresh */
	const char *level = catalog_next_level(model);

	if (level)
		do_thinking(chat, level);
	else
		screen_notef(&chat->screen, NOTE_INFO, "this model has no other thinking level");
	json_decref(model);
}
