#include "models/provider.h"

#include <stdio.h>
#include <stdlib.h>

#include "auth/authorize.h"
#include "auth/aws_profile.h"
#include "auth/key.h"
#include "models/catalog.h"
#include "models/config.h"
#include "models/host.h"

bool provider_exists(const char *name)
{
	return vendor_named(name) || config_provider(name);
}

bool provider_has_key(const char *name)
{
	const struct vendor *vendor = vendor_named(name);

	return key_is_own(name, vendor) || auth_presence(vendor) == OFFERED;
}

bool provider_is_set_up(const char *name)
{
	const struct vendor *vendor = vendor_named(name);
	const json_t *settings = config_provider(name);

	if (!vendor)
		return provider_has_key(name) || !json_object_get(settings, "apiKey");
	if (!vendor->default_model)
		return host_of_provider(name) || settings;
	if (!provider_has_key(name))
		return host_of_provider(name) && !vendor->has_customer_hosts;
	struct host host = { vendor, vendor->default_model, host_of_provider(name), { 0 } };
	free(host_url(&host, NULL));
	bool is_whole = !host.lack.len;
	buf_release(&host.lack);
	return is_whole;
}

/* An inference profile is served only in its own part of the world, or else everywhere. */
static const char *bedrock_default(const struct vendor *vendor)
{
	static char id[128];
	char *region = aws_region("");
	const char *model = strchr(vendor->default_model, '.');

	snprintf(id, sizeof(id), "%s%s", aws_geography(region), model);
	if (!catalog_has(vendor->name, id) && !span_starts_with(span_of(id), "us-gov"))
		snprintf(id, sizeof(id), "global%s", model);
	free(region);
	return id;
}

const char *provider_default_id(const char *name)
{
	const struct vendor *vendor = vendor_named(name);
	const json_t *declared = config_models(name);
	const char *first = json_get_string(json_array_get(declared, 0), "id", NULL);

	if (!vendor || !vendor->default_model || (first && vendor_is_secondary(vendor)))
		return first;
	return strcmp(name, "amazon-bedrock") ? vendor->default_model : bedrock_default(vendor);
}

struct list provider_ids(const char *name)
{
	struct list ids = { 0 };
	size_t index;
	json_t *entry;

	catalog_add_ids(&ids, name);
	json_array_foreach (config_models(name), index, entry)
		if (!list_has(&ids, json_get_string(entry, "id", "")))
			list_add(&ids, json_get_string(entry, "id", ""));
	return ids;
}

/* One that models.json names is the user's choice, whoever it is. */
static void add_primary(struct list *list, bool set_up)
{
	const char *name;
	json_t *settings;

	for (const struct vendor *vendor = vendors; !vendor_is_secondary(vendor); vendor++)
		if (provider_is_set_up(vendor->name) == set_up)
			list_add(list, vendor->name);
	json_object_foreach (config_providers(), name, settings)
		if ((!vendor_named(name) || vendor_is_secondary(vendor_named(name))) &&
		    provider_is_set_up(name) == set_up)
			list_add(list, name);
}

static void add_secondary(struct list *list, bool set_up)
{
	for (const struct vendor *vendor = vendors; vendor->name; vendor++)
		if (vendor_is_secondary(vendor) && !config_provider(vendor->name) &&
		    provider_is_set_up(vendor->name) == set_up)
			list_add(list, vendor->name);
}

struct list providers_that_are(unsigned kinds)
{
	struct list providers = { 0 };

	for (unsigned kind = SET_UP; kind <= NOT_SET_UP; kind++) {
		if (kinds & kind) {
			add_primary(&providers, kind == SET_UP);
			add_secondary(&providers, kind == SET_UP);
		}
	}
	return providers;
}

struct list providers_models(unsigned kinds, const char *only)
{
	struct list providers = providers_that_are(kinds), names = { 0 };

	for (size_t i = 0; i < providers.count; i++) {
		if (only && strcmp(only, providers.items[i]) != 0)
			continue;
		struct list ids = provider_ids(providers.items[i]);
		for (size_t j = 0; j < ids.count; j++)
			list_add(&names, xformat("%s/%s", providers.items[i], ids.items[j]));
		list_release(&ids);
	}
	list_release(&providers);
	return names;
}

struct list providers_preferred(void)
{
	struct list providers = { 0 };

	add_primary(&providers, true);
	if (!providers.count)
		add_secondary(&providers, true);
	return providers;
}
