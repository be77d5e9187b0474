#include "models/choice.h"

#include <stdlib.h>

#include "auth/credentials.h"
#include "base/alloc.h"
#include "models/config.h"
#include "wire/wire.h"

bool provider_exists(const char *name)
{
	return vendor_named(name) || config_provider(name);
}

static bool has_key(const char *provider)
{
	return credentials_exist(provider, vendor_named(provider));
}

static bool is_usable(const char *provider)
{
	const struct vendor *vendor = vendor_named(provider);
	const json_t *settings = config_provider(provider);
	bool has_host = json_object_get(settings, "baseUrl") || vendor_setting(vendor, "_BASE_URL");

	if (!vendor)
		return has_key(provider) || !json_object_get(settings, "apiKey");
	if (!vendor->default_model)
		return has_host || settings;
	return vendor->base_url ? has_key(provider) || has_host : has_key(provider) && has_host;
}

static void add_providers(struct list *list, bool usable)
{
	const char *name;
	json_t *settings;

	for (const struct vendor *vendor = vendors; vendor->name; vendor++)
		if (is_usable(vendor->name) == usable)
			list_add(list, vendor->name);
	json_object_foreach (config_providers(), name, settings)
		if (!vendor_named(name) && is_usable(name) == usable)
			list_add(list, name);
}

struct list usable_providers(void)
{
	struct list providers = { 0 };

	add_providers(&providers, true);
	return providers;
}

static const char *default_id(const char *provider)
{
	const struct vendor *vendor = vendor_named(provider);
	const json_t *listed = json_object_get(config_provider(provider), "models");

	if (vendor && vendor->default_model)
		return vendor->default_model;
	return json_get_string(json_array_get(listed, 0), "id", NULL);
}

static struct model *choose_default(const struct llm_options *options, struct buf *error)
{
	struct list providers = usable_providers();
	const char *provider = NULL;

	for (size_t i = 0; i < providers.count; i++) {
		const char *candidate = providers.items[i];
		if (default_id(candidate) &&
		    (!provider || (has_key(candidate) && !has_key(provider))))
			provider = candidate;
	}
	list_release(&providers);
	if (provider)
		return model_new(provider, default_id(provider), options, error);
	buf_add_text(error, "no model: export a provider's key, such as ANTHROPIC_API_KEY, "
			    "OPENAI_API_KEY or GEMINI_API_KEY, or name one, as in -m ollama/qwen3");
	add_providers(&providers, false);
	for (size_t i = 0; i < providers.count; i++)
		credentials_explain_lack(providers.items[i], error);
	list_release(&providers);
	return NULL;
}

/* Whoever lists the id, those that are usable first; else the one provider that is usable. */
static const char *provider_for_id(const char *id, const struct llm_options *options)
{
	struct list providers = usable_providers();
	const char *fallback = providers.count == 1 && !strchr(id, '/') ? providers.items[0] : NULL;
	const char *found = NULL;

	add_providers(&providers, false);
	for (size_t i = 0; !found && i < providers.count; i++)
		if (config_model(providers.items[i], id) ||
		    catalog_find(vendor_named(providers.items[i]), id))
			found = providers.items[i];
	list_release(&providers);
	return found ? found : options->api ? wire_named(options->api)->vendor : fallback;
}

static struct model *choose_named(char *name, const struct llm_options *options, struct buf *error)
{
	char *slash = name + strcspn(name, "/");
	char separator = *slash;

	*slash = '\0';
	if (provider_exists(name)) {
		const char *id = separator && slash[1] ? slash + 1 : default_id(name);
		if (id)
			return model_new(name, id, options, error);
		buf_printf(error, "%s has no default model; give one as %s/ID", name, name);
		return NULL;
	}
	*slash = separator;
	const char *provider = provider_for_id(name, options);
	if (provider)
		return model_new(provider, name, options, error);
	buf_printf(error, "no provider is known for the model '%s'; write PROVIDER/ID, with one of",
		   name);
	for (const struct vendor *vendor = vendors; vendor->name; vendor++)
		buf_printf(error, " %s,", vendor->name);
	buf_add_text(error, " or one in models.json; or give --base-url");
	return NULL;
}

const char *provider_at_base_url(const struct llm_options *options, const char *id)
{
	const struct vendor *host = vendor_at(options->base_url);
	const struct vendor *maker =
		options->api ? vendor_named(wire_named(options->api)->vendor) : NULL;

	return host ? host->name : maker && catalog_find(maker, id) ? maker->name : CUSTOM_PROVIDER;
}

/* Ids have colons of their own, as in qwen3:8b, so only a level's name counts. */
static enum level cut_level(char *name)
{
	char *colon = strrchr(name, ':');
	enum level level = colon ? level_named(span_of(colon + 1)) : LEVEL_UNSET;

	if (level != LEVEL_UNSET)
		*colon = '\0';
	return level;
}

struct model *choose_model(const char *typed, const struct llm_options *options, enum level *level,
			   struct buf *error)
{
	char *name = span_copy(span_trim(span_of(typed ? typed : "")));
	struct model *model = NULL;

	*level = cut_level(name);
	if (options->base_url && *name)
		model = model_new(provider_at_base_url(options, name), name, options, error);
	else if (options->base_url)
		buf_add_text(error,
			     "no model: with --base-url, give the server's id for it with -m");
	else if (config_load(error))
		model = *name ? choose_named(name, options, error) : choose_default(options, error);
	free(name);
	return model;
}
