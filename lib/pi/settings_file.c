#include "pi/settings_file.h"

#include "pi/fields.h"

#define LEVELS "off|minimal|low|medium|high|xhigh|max"
#define TOOLS "read|bash|edit|write|grep|find|ls"
#define MODES "one-at-a-time|all"

static const struct field levels[] = { { "*", FIELD_CHOICE, .choices = LEVELS }, { 0 } };
static const struct field compaction[] = {
	{ "enabled", FIELD_FLAG },
	{ "reserveTokens", FIELD_AMOUNT },
	{ "keepRecentTokens", FIELD_AMOUNT },
	{ "modelOverrides", FIELD_OBJECT },
	{ 0 },
};
static const struct field retry[] = {
	{ "enabled", FIELD_FLAG },
	{ "maxRetries", FIELD_AMOUNT },
	{ "baseDelayMs", FIELD_AMOUNT },
	{ "maxAgentDelayMs", FIELD_AMOUNT },
	{ 0 },
};
static const struct field images[] = { { "blockImages", FIELD_FLAG }, { 0 } };
/* The other settings concern only pi's screen or upkeep. */
static const struct field honoured[] = {
	{ "defaultProvider", FIELD_TEXT },
	{ "defaultModel", FIELD_TEXT },
	{ "defaultThinkingLevel", FIELD_CHOICE, .choices = LEVELS },
	{ "modelThinkingLevels", FIELD_OBJECT, levels },
	{ "enabledModels", FIELD_TEXTS },
	{ "defaultProjectTrust", FIELD_CHOICE, .choices = "always|never|ask" },
	{ "steeringMode", FIELD_CHOICE, .choices = MODES },
	{ "queueMode", FIELD_CHOICE, .choices = MODES },
	{ "followUpMode", FIELD_CHOICE, .choices = MODES },
	{ "sessionDir", FIELD_TEXT },
	{ "defaultTools", FIELD_TEXTS },
	{ "compaction", FIELD_OBJECT, compaction },
	{ "retry", FIELD_OBJECT, retry },
	{ "shellPath", FIELD_TEXT },
	{ "shellCommandPrefix", FIELD_TEXT },
	{ "images", FIELD_OBJECT, images },
	{ "httpIdleTimeoutMs", FIELD_TIMEOUT },
	{ "httpProxy", FIELD_TEXT },
	{ "transport", FIELD_CHOICE, .choices = "auto|sse" },
	{ "skills", FIELD_TEXTS },
	{ "prompts", FIELD_TEXTS },
	{ "hideThinkingBlock", FIELD_FLAG },
	{ "externalEditor", FIELD_TEXT },
	{ 0 },
};
static const char *const unsupported[][2] = {
	{ "images.autoResize", "images are always scaled to what providers take" },
	{ "extensions", "they are not loaded, so any permission checks in them are off" },
	{ "thinkingBudgets", "each thinking level has a fixed budget" },
	{ "retry.provider", "the agent's retries are the only ones" },
};

struct reading {
	const char *path;
	json_t *notices;
	struct buf *unreadable;
};

json_t *pi_settings_get(json_t *settings, const char *name)
{
	const char *dot = strchr(name, '.');

	if (dot)
		settings = json_object_getn(settings, name, (size_t)(dot - name));
	return json_object_get(settings, dot ? dot + 1 : name);
}

static bool ignore_setting(const struct field_fault *fault, void *context)
{
	const struct reading *reading = context;

	json_array_append_new(reading->notices, json_textf("%s: ignored %s: it %s", reading->path,
							   fault->path, fault->why));
	if (is_one_of(fault->path, "defaultProvider|defaultModel") && !reading->unreadable->len)
		buf_printf(reading->unreadable, "%s: %s %s", reading->path, fault->path,
			   fault->why);
	return true;
}

/* A value that asks for nothing, such as an empty list of extensions, needs no notice. */
static void note_unsupported(const char *path, json_t *settings, json_t *notices)
{
	for (size_t i = 0; i < COUNT_OF(unsupported); i++) {
		const char *name = unsupported[i][0];
		const json_t *value = pi_settings_get(settings, name);

		if (json_array_size(value) || json_object_size(value) ||
		    json_string_length(value) ||
		    (json_is_false(value) && !strcmp(name, "images.autoResize")))
			json_array_append_new(notices, json_textf("%s: ignored %s: %s", path, name,
								  unsupported[i][1]));
	}
}

static void check_tools(const char *path, const json_t *tools, json_t *notices)
{
	for (size_t i = 0; i < json_array_size(tools); i++) {
		const char *entry = json_string_value(json_array_get(tools, i));

		if (*entry != '-' && !is_one_of(entry + (*entry == '+'), TOOLS))
			json_array_append_new(
				notices,
				json_textf("%s: ignored %s in defaultTools: the tools are %s", path,
					   entry, TOOLS));
	}
}

json_t *pi_settings_file_read(const char *path, json_t *notices, struct buf *unreadable)
{
	struct reading reading = { path, notices, unreadable };
	struct buf why = { 0 };
	json_t *settings = json_parse_object_file(path, &why);

	if (!settings) {
		json_array_append_new(notices, json_textf("ignored %s", why.data));
		buf_add_text(unreadable, unreadable->len ? "" : why.data);
		settings = json_object();
	}
	fields_check(settings, honoured,
		     &(struct field_check){ .on_fault = ignore_setting, .context = &reading });
	note_unsupported(path, settings, notices);
	check_tools(path, json_object_get(settings, "defaultTools"), notices);
	json_set_default_new(settings, "steeringMode",
			     json_incref(json_object_get(settings, "queueMode")));
	buf_release(&why);
	return settings;
}

static bool only_edits(const json_t *tools)
{
	for (size_t i = 0; i < json_array_size(tools); i++)
		if (!strspn(json_string_value(json_array_get(tools, i)), "+-"))
			return false;
	return json_array_size(tools) > 0;
}

bool pi_settings_offer_tool(const json_t *settings, const char *name, bool usually)
{
	const json_t *tools = json_object_get(settings, "defaultTools");
	char last_edit = 0;
	bool is_named = false;

	if (!tools || !is_one_of(name, TOOLS))
		return usually;
	for (size_t i = 0; i < json_array_size(tools); i++) {
		const char *entry = json_string_value(json_array_get(tools, i));

		is_named |= !strcmp(entry, name);
		if (strspn(entry, "+-") && !strcmp(entry + 1, name))
			last_edit = *entry;
	}
	return last_edit ? last_edit == '+' : is_named || (usually && only_edits(tools));
}

json_t *pi_settings_merge(const json_t *user, const json_t *project)
{
	json_t *merged = json_deep_copy(user), *over = json_deep_copy(project);
	json_t *tools = json_object_get(merged, "defaultTools");
	json_t *edits = json_object_get(over, "defaultTools");

	/* A project may not set these. */
	json_object_del(over, "defaultProjectTrust");
	json_object_del(over, "httpProxy");
	if (tools && only_edits(edits)) {
		/* Without a plain name in it, the list would start from the usual four. */
		if (!json_array_size(tools))
			json_array_append_new(tools, json_string(""));
		json_array_extend(tools, edits);
		json_object_del(over, "defaultTools");
	}
	json_object_update_recursive(merged, over);
	json_decref(over);
	return merged;
}
