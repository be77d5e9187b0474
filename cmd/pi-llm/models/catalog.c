#include "models/catalog.h"

#include <ctype.h>

#include "base/alloc.h"

/* Rows hold no pointers, so the loader has nothing to relocate, and only the pages of the
 * provider that is looked at are read from disk. */
struct catalog_row {
	char id[64];
	int context_window, max_tokens;
	struct {
		double input, output, cache_read, cache_write;
	} prices; /* dollars for a million tokens; unknown if input is negative */
	/* Into shared_parts: JSON objects that, merged, are the rest of the entry. */
	unsigned short parts[4];
};

struct provider_rows {
	const char *name;
	size_t first, count;
};

#include "models/catalog.inc"

static struct provider_rows rows_of(const char *provider)
{
	for (size_t i = 0; i < COUNT_OF(providers); i++)
		if (!strcmp(providers[i].name, provider))
			return providers[i];
	return (struct provider_rows){ 0 };
}

/* Ids are sorted, so of those that fit, the last is the most specific or the newest. */
static const struct catalog_row *find_last(const char *provider, const char *id,
					   bool (*fits)(const char *id, const char *listed))
{
	struct provider_rows range = rows_of(provider);

	while (range.count--)
		if (fits(id, rows[range.first + range.count].id))
			return &rows[range.first + range.count];
	return NULL;
}

static bool is_same_or_snapshot(const char *id, const char *listed)
{
	if (!span_starts_with(span_of(id), listed))
		return false;
	const char *date = id + strlen(listed);
	return !*date || (strchr("-@", *date) && !strncmp(date + 1, "20", 2) &&
			  !date[1 + strspn(date + 1, "-0123456789")]);
}

/* As gpt-5 is named by gpt-5-codex, by ft:gpt-5:team or by an ARN, but not by gpt-5.7. */
static bool is_variant(const char *id, const char *listed)
{
	const char *found = strpbrk(listed, "0123456789") ? strstr(id, listed) : NULL;

	if (!found)
		return false;
	const unsigned char *rest = (const unsigned char *)found + strlen(listed);
	return !*rest || (!isalnum(rest[0]) && !(strchr("-.", rest[0]) && isdigit(rest[1])));
}

/* As claude-opus-6 follows claude-opus-5-5: the same name up to the version, which is higher. */
static bool is_successor(const char *id, const char *listed)
{
	size_t family = strcspn(listed, "0123456789");

	return family && listed[family] && !strncmp(id, listed, family) &&
	       isdigit((unsigned char)id[family]) && strcmp(id, listed) > 0;
}

void catalog_add_ids(struct list *ids, const char *provider)
{
	struct provider_rows range = rows_of(provider);

	for (size_t i = 0; i < range.count; i++)
		list_add(ids, rows[range.first + i].id);
}

bool catalog_has(const char *provider, const char *id)
{
	return find_last(provider, id, is_same_or_snapshot);
}

static json_t *entry_of(const struct catalog_row *row)
{
	json_t *entry =
		json_pack("{s:i, s:i, s:{s:f, s:f, s:f, s:f}}", "contextWindow",
			  row->context_window, "maxTokens", row->max_tokens, "cost", "input",
			  row->prices.input, "output", row->prices.output, "cacheRead",
			  row->prices.cache_read, "cacheWrite", row->prices.cache_write);

	for (size_t i = 0; i < COUNT_OF(row->parts); i++) {
		json_t *part = json_parse(span_of(shared_parts[row->parts[i]]), NULL);

		json_object_update_recursive(entry, part);
		json_decref(part);
	}
	if (row->prices.input < 0)
		json_object_del(entry, "cost");
	return entry;
}

/* Only what is safe to get wrong is inherited. A model is still sent images, and may still be asked
 * to think; and a cap that is too high is refused, so none is set unless the API needs one. */
static json_t *inherited_from(const struct catalog_row *relative)
{
	json_t *entry = entry_of(relative);

	json_object_del(entry, "cost");
	json_object_del(entry, "input");
	if (!json_get_flag(entry, "reasoning"))
		json_object_del(entry, "reasoning");
	if (!strstr(relative->id, "claude"))
		json_object_del(entry, "maxTokens");
	return entry;
}

json_t *catalog_entry(const char *provider, const char *id)
{
	const struct catalog_row *row = find_last(provider, id, is_same_or_snapshot);

	if (row)
		return entry_of(row);
	row = find_last(provider, id, is_variant);
	if (!row)
		row = find_last(provider, id, is_successor);
	return row ? inherited_from(row) : NULL;
}
