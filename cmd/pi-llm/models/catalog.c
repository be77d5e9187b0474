#include "models/catalog.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/alloc.h"

#define DIGITS "0123456789"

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
	const char *found = strpbrk(listed, DIGITS) ? strstr(id, listed) : NULL;

	if (!found)
		return false;
	const unsigned char *rest = (const unsigned char *)found + strlen(listed);
	return !*rest || (!isalnum(rest[0]) && !(strchr("-.", rest[0]) && isdigit(rest[1])));
}

/* 406 for 4-6 or 4.6, and 410 for 4-10; 400 for 4-20250514 or 4-8b, which are a date and a size. */
static double version_in(const char *id)
{
	char *rest;
	double major = (double)strtoul(id + strcspn(id, DIGITS), &rest, 10);
	size_t len = *rest == '-' || *rest == '.' ? strspn(++rest, DIGITS) : 0;
	bool has_minor = len && len <= 2 && !isalpha((unsigned char)rest[len]);

	return major * 100 + (has_minor ? (double)strtoul(rest, NULL, 10) : 0);
}

/* As claude-opus-6 follows claude-opus-5-5: the same name up to the version, which is higher. */
static bool is_successor(const char *id, const char *listed)
{
	size_t family = strcspn(listed, DIGITS);

	if (!family || !listed[family] || strncmp(id, listed, family) != 0 ||
	    !isdigit((unsigned char)id[family]))
		return false;
	double lead = version_in(id) - version_in(listed);
	return lead > 0 || (lead == 0 && strcmp(id, listed) > 0);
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

/* The relative's price and lacks are left out: the model may well take images, or think. So is its
 * cap, since one that is too high is refused, except for Claude, whose API demands one. */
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
	if (row)
		return inherited_from(row);
	/* These have left Anthropic's list, and must not be taken for its newest. */
	bool is_old_claude = span_starts_with(span_of(id), "claude-") && version_in(id) >= 300 &&
			     version_in(id) < 406;
	return is_old_claude && rows_of(provider).count
		       ? json_pack("{s:i}", "contextWindow", 200000)
		       : NULL;
}
