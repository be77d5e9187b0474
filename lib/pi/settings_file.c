#include "pi/settings_file.h"

#include "base/buf.h"

#define LEVELS "off|minimal|low|medium|high|xhigh|max"
#define TOOLS "read|bash|edit|write|grep|find|ls"
#define MODES "one-at-a-time|all"

enum kind { MODEL_NAME, TEXT, FLAG, ALWAYS_ON, COUNT, TIMEOUT, CHOICE, TEXTS, OBJECT, UNSUPPORTED };

/* An object comes before its members. Keys that are not here concern only pi's screen or upkeep. */
static const struct key {
	const char *name;
	enum kind kind;
	const char *detail; /* the choices, or why it is not supported */
} keys[] = {
	{ "defaultProvider", MODEL_NAME, NULL },
	{ "defaultModel", MODEL_NAME, NULL },
	{ "defaultThinkingLevel", CHOICE, LEVELS },
	{ "modelThinkingLevels", OBJECT, NULL },
	{ "enabledModels", TEXTS, NULL },
	{ "defaultProjectTrust", CHOICE, "always|never|ask" },
	{ "steeringMode", CHOICE, MODES },
	{ "queueMode", CHOICE, MODES },
	{ "followUpMode", CHOICE, MODES },
	{ "sessionDir", TEXT, NULL },
	{ "defaultTools", TEXTS, NULL },
	{ "compaction", OBJECT, NULL },
	{ "compaction.enabled", FLAG, NULL },
	{ "compaction.reserveTokens", COUNT, NULL },
	{ "compaction.keepRecentTokens", COUNT, NULL },
	{ "compaction.modelOverrides", OBJECT, NULL },
	{ "retry", OBJECT, NULL },
	{ "retry.enabled", FLAG, NULL },
	{ "retry.maxRetries", COUNT, NULL },
	{ "retry.baseDelayMs", COUNT, NULL },
	{ "retry.maxAgentDelayMs", COUNT, NULL },
	{ "shellPath", TEXT, NULL },
	{ "shellCommandPrefix", TEXT, NULL },
	{ "images", OBJECT, NULL },
	{ "images.blockImages", FLAG, NULL },
	{ "images.autoResize", ALWAYS_ON, "images are always scaled to what providers take" },
	{ "httpIdleTimeoutMs", TIMEOUT, NULL },
	{ "httpProxy", TEXT, NULL },
	{ "transport", CHOICE, "auto|sse" },
	{ "skills", TEXTS, NULL },
	{ "prompts", TEXTS, NULL },
	{ "hideThinkingBlock", FLAG, NULL },
	{ "externalEditor", TEXT, NULL },
	{ "extensions", UNSUPPORTED, "pi's extensions are not loaded, so none guards this agent" },
	{ "packages", UNSUPPORTED, "pi's packages are not loaded, so none guards this agent" },
	{ "thinkingBudgets", UNSUPPORTED, "each thinking level has a fixed budget" },
	{ "retry.provider", UNSUPPORTED, "the agent's retries are the only ones" },
};

static bool is_count(const json_t *value)
{
	return json_is_number(value) && json_number_value(value) >= 0 &&
	       json_number_value(value) < 1e15;
}

static bool is_text(const json_t *value)
{
	return json_is_string(value) &&
	       strlen(json_string_value(value)) == json_string_length(value);
}

static bool are_texts(const json_t *value)
{
	for (size_t i = 0; i < json_array_size(value); i++)
		if (!is_text(json_array_get(value, i)))
			return false;
	return json_is_array(value);
}

/* What the value must be, or NULL if it is that. */
static const char *expected(const struct key *key, const json_t *value)
{
	switch (key->kind) {
	case FLAG:
		return json_is_boolean(value) ? NULL : "true or false";
	case COUNT:
		return is_count(value) ? NULL : "a number, 0 or more";
	case TIMEOUT:
		return is_count(value) || span_is(json_span(value), "disabled")
			       ? NULL
			       : "a number or \"disabled\"";
	case CHOICE:
		return is_text(value) && is_one_of(json_string_value(value), key->detail)
			       ? NULL
			       : key->detail;
	case TEXTS:
		return are_texts(value) ? NULL : "a list of strings";
	case OBJECT:
		return json_is_object(value) ? NULL : "an object";
	default:
		return is_text(value) ? NULL : "a string";
	}
}

/* The object that holds what *name names. Leaves the last part of the name there. */
static json_t *holder_of(json_t *settings, const char **name)
{
	const char *dot = strchr(*name, '.');

	if (!dot)
		return settings;
	settings = json_object_getn(settings, *name, (size_t)(dot - *name));
	*name = dot + 1;
	return settings;
}

json_t *pi_settings_get(json_t *settings, const char *name)
{
	const json_t *holder = holder_of(settings, &name);
	return json_object_get(holder, name);
}

/* *why_not stays empty for a value that asks for nothing, such as null or no extensions. */
static bool can_honour(const struct key *key, const json_t *value, struct buf *why_not)
{
	if (!value || json_is_null(value))
		return false;
	if (key->kind == UNSUPPORTED || key->kind == ALWAYS_ON) {
		if (json_array_size(value) || json_object_size(value) ||
		    json_string_length(value) || (key->kind == ALWAYS_ON && json_is_false(value)))
			buf_add_text(why_not, key->detail);
		return false;
	}
	if (expected(key, value))
		buf_printf(why_not, "it must be %s", expected(key, value));
	return !why_not->len;
}

static void check_levels(const char *path, json_t *levels, json_t *notices)
{
	const char *model;
	json_t *level;
	void *next;

	json_object_foreach_safe (levels, next, model, level) {
		if (!expected(&(struct key){ model, CHOICE, LEVELS }, level))
			continue;
		json_array_append_new(
			notices, json_textf("%s: ignored the thinking level of %s: it must be %s",
					    path, model, LEVELS));
		json_object_del(levels, model);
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
	struct buf why = { 0 };
	json_t *settings = json_parse_object_file(path, &why);

	if (!settings) {
		json_array_append_new(notices, json_textf("ignored %s", why.data));
		buf_add_text(unreadable, unreadable->len ? "" : why.data);
		settings = json_object();
	}
	for (const struct key *key = keys; key < keys + COUNT_OF(keys); key++) {
		const char *name = key->name;
		json_t *holder = holder_of(settings, &name);

		buf_clear(&why);
		if (!can_honour(key, json_object_get(holder, name), &why))
			json_object_del(holder, name);
		if (why.len)
			json_array_append_new(notices, json_textf("%s: ignored %s: %s", path,
								  key->name, why.data));
		if (why.len && key->kind == MODEL_NAME && !unreadable->len)
			buf_printf(unreadable, "%s: %s must be a string", path, name);
	}
	check_levels(path, json_object_get(settings, "modelThinkingLevels"), notices);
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
