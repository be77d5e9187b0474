#include "models/store.h"

#include <stdlib.h>

#include "base/dirs.h"
#include "base/file.h"
#include "base/utf8.h"
#include "models/config.h"
#include "models/vendor.h"
#include "json/scan.h"

/* A store holds megabytes, of which a run needs one entry. So the files are read in place. */
static struct store {
	struct buf text;
	struct span *of_vendor; /* in the order of vendors[]; NULL if there is no such file */
} stores[2];
static struct span *entries; /* store_ids() gives each id its index here */
static size_t entry_count;

/* Frees `path`. */
static void read_store(struct store *store, char *path)
{
	struct list names = { 0 };
	bool exists = path && file_read(path, &store->text, FILE_SIZE_MAX) == 0;
	struct span text = span_trim(utf8_skip_bom(buf_span(&store->text)));

	if (exists && scan_is_valid(text)) {
		for (const struct vendor *vendor = vendors; vendor->name; vendor++)
			list_add(&names, vendor->name);
		store->of_vendor = xcalloc(names.count, sizeof(*store->of_vendor));
		scan_members(text, names.count, names.items, store->of_vendor);
	} else if (text.len) {
		complain("ignored %s, which is not valid JSON", path);
	}
	list_release(&names);
	free(path);
}

static int64_t modified_at(struct span section)
{
	return scan_integer(scan_member(section, "lastModified"), 0);
}

static void add_ids(json_t *ids, struct span section, int64_t since)
{
	static const char *const names[] = { "id", "type" };
	struct span models =
		modified_at(section) > since ? scan_member(section, "models") : NO_SPAN;
	struct span found[COUNT_OF(names)];
	struct buf id = { 0 };

	for (struct span model = NO_SPAN; scan_next_element(models, &model); buf_clear(&id)) {
		scan_members(model, COUNT_OF(names), names, found);
		scan_add_string(&id, found[0]);
		if (!id.len || (found[1].data && !scan_string_is(found[1], "chat")))
			continue;
		entries = xgrow(entries, entry_count, sizeof(*entries));
		entries[entry_count] = model;
		json_object_set_new(ids, id.data, json_integer((json_int_t)entry_count++));
	}
	buf_release(&id);
}

json_t *store_ids(const char *provider, int64_t since)
{
	static json_t *by_provider;
	const struct vendor *vendor = vendor_named(provider);
	struct span sections[COUNT_OF(stores)];

	if (!vendor || !vendor->default_model)
		return NULL;
	if (!by_provider) {
		by_provider = json_object();
		read_store(&stores[0], dirs_pi(STORE_FILE));
		read_store(&stores[1], dirs_state(STORE_FILE));
	}
	if (json_object_get(by_provider, provider) ||
	    (!stores[0].of_vendor && !stores[1].of_vendor))
		return json_object_get(by_provider, provider);

	json_t *ids = json_object();
	for (size_t i = 0; i < COUNT_OF(stores); i++)
		sections[i] = stores[i].of_vendor ? stores[i].of_vendor[vendor - vendors] : NO_SPAN;
	bool newer = modified_at(sections[1]) >= modified_at(sections[0]);
	add_ids(ids, sections[!newer], since);
	add_ids(ids, sections[newer], since);
	json_object_set_new(by_provider, provider, ids);
	return ids;
}

json_t *store_entry(const json_t *ids, const char *id)
{
	json_t *model = json_parse(entries[json_get_integer(ids, id, 0)], NULL);
	json_t *facts = store_facts(model);

	json_decref(model);
	return facts;
}

json_t *store_facts(json_t *model)
{
	json_t *facts = json_object();

	for (const char *const *name = WORDS("id", "api", "reasoning", "input", "thinkingLevelMap",
					     "cost", "contextWindow", "maxTokens", "compat");
	     *name; name++)
		json_object_set(facts, *name, json_object_get(model, *name));
	json_object_del(json_object_get(facts, "compat"), "openRouterRouting");
	/* A gateway's router has a price below 0, which stands for none. */
	if (json_number_value(json_object_get(json_object_get(facts, "cost"), "input")) < 0)
		json_object_del(facts, "cost");
	if (config_is_chat_model(model) && config_model_is_valid(facts))
		return facts;
	json_decref(facts);
	return NULL;
}
