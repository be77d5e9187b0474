#include "models/preference.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "models/provider.h"
#include "pi/setup.h"

void preferences_for_http(struct llm_options *options, bool has_idle_timeout)
{
	const char *proxy = json_string_value(pi_setup_get("httpProxy"));

	/* Of libcurl's variables, this one ranks lowest. */
	if (proxy && *proxy)
		setenv("ALL_PROXY", proxy, 0);
	if (!has_idle_timeout && pi_setup_get("httpIdleTimeoutMs"))
		options->idle_timeout_s =
			json_number_value(pi_setup_get("httpIdleTimeoutMs")) / 1000;
}

/* `name` is PROVIDER/ID. A pattern is a glob for that or for the id, or else a part of it. */
static bool matches(const char *pattern, const char *name)
{
	char *wanted = lower_case(xstrdup(pattern)), *whole = lower_case(xstrdup(name));
	const char *id = strchr(whole, '/') ? strchr(whole, '/') + 1 : whole;
	bool found = strpbrk(wanted, "*?[") ? !fnmatch(wanted, whole, 0) || !fnmatch(wanted, id, 0)
					    : !strcmp(wanted, whole) || strstr(id, wanted);

	free(wanted);
	free(whole);
	return found;
}

static bool starts_with_provider(const char *name)
{
	char *prefix = span_copy((struct span){ name, strcspn(name, "/") });
	bool exists = provider_exists(prefix);

	free(prefix);
	return exists;
}

/* A whole name needs no list: the models of a local server are in none. */
static char *first_match(const char *pattern)
{
	if (strchr(pattern, '/') && !strpbrk(pattern, "*?[") && starts_with_provider(pattern))
		return xstrdup(pattern);
	struct list known = providers_models(SET_UP, NULL);
	char *name = NULL;

	for (size_t i = 0; i < known.count && !name; i++)
		name = matches(pattern, known.items[i]) ? xstrdup(known.items[i]) : NULL;
	list_release_with_items(&known);
	return name;
}

/* Appends the first model that enabledModels has, or `only` that one, with the entry's level. */
static bool add_enabled(struct buf *name, const char *only)
{
	const json_t *patterns = pi_setup_get("enabledModels");

	for (size_t i = 0; i < json_array_size(patterns) && !name->len; i++) {
		char *pattern = xstrdup(json_string_value(json_array_get(patterns, i)));
		enum level level = level_cut(pattern);
		char *found = !only                    ? first_match(pattern)
			      : matches(pattern, only) ? xstrdup(only)
						       : NULL;

		buf_add_text(name, found ? found : "");
		if (found && level != LEVEL_UNSET)
			buf_printf(name, ":%s", level_names[level]);
		free(found);
		free(pattern);
	}
	return name->len;
}

bool preferences_enable(const char *name)
{
	struct buf found = { 0 };
	bool enabled = add_enabled(&found, name);

	buf_release(&found);
	return enabled;
}

bool preferred_model(struct buf *name, struct buf *error)
{
	const char *provider = json_get_string(pi_setup_here()->settings, "defaultProvider", "");
	const char *id = json_get_string(pi_setup_here()->settings, "defaultModel", "");

	if (pi_setup_here()->unreadable.len) {
		buf_printf(error, "the default model is unknown: %s",
			   pi_setup_here()->unreadable.data);
		return false;
	}
	if (*provider && !provider_exists(provider) && !vendor_selling(provider)) {
		buf_printf(error, "the defaultProvider of settings.json, %s, is not in models.json",
			   provider);
		return false;
	}
	char *usual = xformat("%s%s%s", provider, *provider && *id ? "/" : "", id);

	if (!(*usual && add_enabled(name, usual)) && !add_enabled(name, NULL))
		buf_add_text(name, usual);
	free(usual);
	if (name->len || !json_array_size(pi_setup_get("enabledModels")))
		return true;
	buf_add_text(error, "no model matches the enabledModels of settings.json");
	return false;
}

/* A model that is in no list may refuse to think, so only its own entry asks it to. */
enum level preferred_level(const struct model *model)
{
	const json_t *level = json_object_get(pi_setup_get("modelThinkingLevels"), model->name);
	struct buf entry = { 0 };
	enum level of_entry = add_enabled(&entry, model->name) && entry.len > strlen(model->name)
				      ? level_cut(entry.data)
				      : LEVEL_UNSET;

	buf_release(&entry);
	if (of_entry != LEVEL_UNSET)
		return of_entry;
	if (!level && model->thinks == THINKS)
		level = pi_setup_get("defaultThinkingLevel");
	return level_named(json_span(level));
}
