#include "models/choice.h"

#include <stdlib.h>

#include "auth/key.h"
#include "base/near.h"
#include "models/catalog.h"
#include "models/config.h"
#include "models/preference.h"
#include "models/provider.h"
#include "wire/wire.h"

static void explain_useless_keys(struct buf *error)
{
	struct list providers = providers_that_are(NOT_SET_UP);
	const char *name;
	json_t *login;

	for (size_t i = 0; i < providers.count; i++)
		key_explain_lack(providers.items[i], error);
	json_object_foreach (config_logins(), name, login)
		if (!provider_exists(name) && vendor_selling(name))
			key_explain_lack(name, error);
	list_release(&providers);
}

static struct model *choose_default(const struct llm_options *options, struct buf *error)
{
	struct list providers = providers_preferred();
	const char *provider = NULL;

	for (size_t i = 0; i < providers.count; i++) {
		const char *candidate = providers.items[i];
		if (provider_default_id(candidate) &&
		    (!provider || (!provider_has_key(provider) && provider_has_key(candidate))))
			provider = candidate;
	}
	list_release(&providers);
	if (provider)
		return model_new(provider, provider_default_id(provider), options, error);
	buf_add_text(error, "no model: export a provider's key, such as ANTHROPIC_API_KEY, "
			    "OPENAI_API_KEY or GEMINI_API_KEY, or name one, as in -m ollama/qwen3");
	explain_useless_keys(error);
	return NULL;
}

/* Releases the list. */
static const char *first_to_list(struct list providers, const char *id)
{
	const char *found = NULL;

	for (size_t i = 0; !found && i < providers.count; i++)
		if (config_model(providers.items[i], id) || catalog_has(providers.items[i], id))
			found = providers.items[i];
	list_release(&providers);
	return found;
}

/* In order: a provider that lists the id and is set up; a main one that lists it; that of --api;
 * the only one that is set up; a secondary one that lists it. Those come last because they also
 * list the models that people run at home. */
static const char *provider_for_id(const char *id, const struct llm_options *options)
{
	const char *found = first_to_list(providers_that_are(SET_UP), id);
	const char *other = found ? NULL : first_to_list(providers_that_are(NOT_SET_UP), id);

	if (found || (other && !vendor_is_secondary(vendor_named(other))))
		return found ? found : other;
	if (options->api)
		return wire_named(options->api)->vendor;
	struct list preferred = providers_preferred();
	found = preferred.count == 1 && !strchr(id, '/') ? preferred.items[0] : other;
	list_release(&preferred);
	return found;
}

bool choice_suggest(struct buf *out, const char *typed, const char *only_provider)
{
	struct list names = providers_models(SET_UP | NOT_SET_UP, only_provider);
	bool found = near_suggest(out, typed, &names);

	list_release_with_items(&names);
	return found;
}

static void explain_unknown(const char *name, const char *prefix, struct buf *error)
{
	const struct vendor *seller = vendor_selling(prefix);

	if (seller) {
		buf_printf(error, "%s is open only to pi; export %s and use -m %s", prefix,
			   key_variable_name(seller), seller->name);
		return;
	}
	buf_printf(error, "no provider is known for the model '%s'", name);
	if (choice_suggest(error, name, NULL))
		return;
	buf_add_text(error, "; write PROVIDER/ID, with one of");
	for (const struct vendor *vendor = vendors; !vendor_is_secondary(vendor); vendor++)
		buf_printf(error, " %s,", vendor->name);
	buf_add_text(error, " another from --list-models --all or models.json; or give --base-url");
}

/* An id may start with the name of a secondary vendor, as nvidia/nemotron does. */
static bool names_its_provider(const char *name, const char *prefix)
{
	return provider_exists(prefix) &&
	       (!vendor_is_secondary(vendor_named(prefix)) || provider_is_set_up(prefix) ||
		!first_to_list(providers_that_are(SET_UP), name));
}

static struct model *choose_named(const char *name, const struct llm_options *options,
				  struct buf *error)
{
	char *prefix = span_copy((struct span){ name, strcspn(name, "/") });
	const char *provider = prefix, *id = name + strlen(prefix);
	struct model *model = NULL;

	if (!provider_exists(prefix) && vendor_selling(prefix)) {
		provider = NULL;
	} else if (names_its_provider(name, prefix)) {
		id = *id && id[1] ? id + 1 : provider_default_id(provider);
	} else {
		provider = provider_for_id(name, options);
		id = name;
	}
	if (!provider)
		explain_unknown(name, prefix, error);
	else if (!id)
		buf_printf(error, "%s has no default model; give one as %s/ID", provider, provider);
	else
		model = model_new(provider, id, options, error);
	free(prefix);
	return model;
}

const char *provider_at_base_url(const struct llm_options *options, const char *id)
{
	const struct vendor *host = vendor_at(options->base_url);
	const struct vendor *maker =
		options->api ? vendor_named(wire_named(options->api)->vendor) : NULL;

	if (host)
		return host->name;
	return maker && catalog_has(maker->name, id) ? maker->name : CUSTOM_PROVIDER;
}

static struct model *choose_unnamed(const struct llm_options *options, enum level *level,
				    struct buf *error)
{
	struct buf name = { 0 };
	struct model *model = NULL;

	if (!preferred_model(&name, error)) {
		buf_add_text(error, "; fix that, or name a model with -m");
	} else if (!name.len) {
		model = choose_default(options, error);
	} else {
		enum level its_level = level_cut(name.data);

		*level = *level == LEVEL_UNSET ? its_level : *level;
		model = choose_named(name.data, options, error);
	}
	if (name.len && !model)
		buf_printf(error, " (settings.json makes %s the default)", name.data);
	buf_release(&name);
	return model;
}

struct model *choose_model(const char *typed, const struct llm_options *options, enum level *level,
			   struct buf *error)
{
	char *name = span_copy(span_trim(span_of(typed ? typed : "")));
	struct model *model = NULL;

	*level = level_cut(name);
	if (options->base_url && *name)
		model = model_new(provider_at_base_url(options, name), name, options, error);
	else if (options->base_url)
		buf_add_text(error,
			     "no model: with --base-url, give the server's id for it with -m");
	else if (config_load(error))
		model = *name ? choose_named(name, options, error)
			      : choose_unnamed(options, level, error);
	free(name);
	if (!model || !model->lack)
		return model;
	buf_add_text(error, model->lack);
	model_free(model);
	return NULL;
}
