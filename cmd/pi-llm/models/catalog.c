#include "models/catalog.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/clock.h"
#include "models/store.h"

#define DIGITS "0123456789"

/* Rows hold no pointers, so the loader has nothing to relocate, and only the pages of the
 * provider that is looked at are read from disk. */
struct catalog_row {
	char id[64];
	int context_window, max_tokens;
	struct {
		double input, output, cache_read, cache_write;
	} prices; /* dollars for a million tokens */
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

int64_t catalog_made_at(void)
{
	return clock_parse_iso(CATALOG_MADE_AT);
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

/* The text of a store's entry for this id, or else for that of which it is a snapshot; or NULL. */
static json_t *find_stored(const char *provider, const char *id)
{
	json_t *stored = store_ids(provider, catalog_made_at()), *text;
	const char *listed;

	if (json_object_get(stored, id))
		return json_object_get(stored, id);
	json_object_foreach (stored, listed, text)
		if (is_same_or_snapshot(id, listed))
			return text;
	return NULL;
}

void catalog_add_ids(struct list *ids, const char *provider)
{
	struct provider_rows range = rows_of(provider);
	const char *id;
	json_t *unused;

	for (size_t i = 0; i < range.count; i++)
		list_add(ids, rows[range.first + i].id);
	json_object_foreach (store_ids(provider, catalog_made_at()), id, unused)
		if (!find_last(provider, id, is_same_or_snapshot))
			list_add(ids, id);
}

bool catalog_has(const char *provider, const char *id)
{
	return find_last(provider, id, is_same_or_snapshot) || find_stored(provider, id);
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

/* A store never says where a request goes. Its model is reached as the built-in ones of that
 * provider and API are. With an API that none of them has, it is reached as an unlisted one is. */
static json_t *stored_entry(const char *provider, const char *id)
{
	const json_t *text = find_stored(provider, id);

	if (!text)
		return NULL;
	json_t *model = json_parse(json_span(text), NULL), *entry = store_facts(model);
	struct provider_rows range = rows_of(provider);

	json_decref(model);
	for (size_t i = 0; entry && i < range.count; i++) {
		json_t *route =
			json_parse(span_of(shared_parts[rows[range.first + i].parts[0]]), NULL);
		bool fits =
			json_equal(json_object_get(route, "api"), json_object_get(entry, "api"));

		if (fits)
			json_object_update(entry, route);
		json_decref(route);
		if (fits)
			return entry;
	}
	json_object_del(entry, "api");
	return entry;
}

/* As pi's catalog has it. */
static json_t *find_entry(const char *provider, const char *id)
{
	json_t *stored = stored_entry(provider, id);
	const struct catalog_row *row = find_last(provider, id, is_same_or_snapshot);

	if (stored || row)
		return stored ? stored : entry_of(row);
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

/* pi has an API of Mistral's own, which we lack. And it asks OpenRouter for Claude by
 * anthropic-messages, where we keep to the API whose replies say what was billed. */
static void adapt_api(json_t *entry, json_t *compat, const char *provider)
{
	bool keeps_to_chat = is_one_of(provider, "mistral|openrouter") &&
			     json_object_get(entry, "api") &&
			     !json_member_is(entry, "api", "openai-completions");

	if (keeps_to_chat || is_one_of(provider, "amazon-bedrock|azure|google-vertex"))
		json_object_del(entry, "baseUrl");
	if (keeps_to_chat)
		json_object_set_new(entry, "api", json_string("openai-completions"));
	else if (json_member_is(entry, "api", "azure-openai-responses"))
		json_object_set_new(entry, "api", json_string("openai-responses"));
	else if (json_member_is(entry, "api", "anthropic-messages"))
		json_set_default_new(compat, "supportsEagerToolInputStreaming", json_true());
}

/* What pi decides in code rather than in its data. */
static void adapt_to_bedrock(json_t *entry, json_t *compat, const char *id)
{
	json_t *levels = json_object_get(entry, "thinkingLevelMap");
	const char *claude = strstr(id, "claude");

	if (claude) {
		const char *version = strstr(claude, "-v1");
		char *name = span_copy((struct span){ claude, version ? (size_t)(version - claude)
								      : strlen(claude) });
		json_t *at_home = find_entry("anthropic", name);

		json_object_clear(compat);
		json_object_update(compat, json_object_get(at_home, "compat"));
		if (json_get_string(levels, "xhigh", NULL))
			json_object_set_new(compat, "supportsMidConvoEffort", json_true());
		json_decref(at_home);
		free(name);
	} else if (strstr(id, "gpt-")) {
		if (!levels || strstr(id, "gpt-oss"))
			json_object_set_new(entry, "thinkingLevelMap", levels = json_object());
		json_object_set_new(levels, "minimal", json_string("low"));
	} else if (!levels) {
		json_object_set_new(compat, "supportsReasoningEffort", json_false());
		/* These refuse a result and a user's words in one message. */
		if (strstr(id, "meta.") || strstr(id, "mistral."))
			json_object_set_new(compat, "requiresAssistantAfterToolResult",
					    json_true());
	}
}

json_t *catalog_entry(const char *provider, const char *id)
{
	json_t *entry = find_entry(provider, id);

	if (!entry)
		return NULL;
	json_set_default_new(entry, "compat", json_object());
	adapt_api(entry, json_object_get(entry, "compat"), provider);
	if (!strcmp(provider, "amazon-bedrock"))
		adapt_to_bedrock(entry, json_object_get(entry, "compat"), id);
	/* At a gateway, a price of 0 is a router's, or one that is not published. */
	if (is_one_of(provider, "openrouter|vercel-ai-gateway") && !strstr(id, "free") &&
	    json_number_value(json_object_get(json_object_get(entry, "cost"), "input")) <= 0)
		json_object_del(entry, "cost");
	return entry;
}
