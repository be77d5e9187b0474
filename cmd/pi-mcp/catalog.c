#include "catalog.h"

#include <ctype.h>
#include <inttypes.h>

enum { NAME_MAX_LEN = 64, STEM_MAX_LEN = NAME_MAX_LEN - sizeof("_12345678") + 1 };

static char legal(char byte)
{
	return isalnum((unsigned char)byte) || byte == '-' ? byte : '_';
}

/* FNV-1a */
static uint32_t hash(uint32_t sum, struct span text)
{
	for (size_t i = 0; i < text.len; i++)
		sum = (sum ^ (unsigned char)text.data[i]) * 16777619U;
	return sum;
}

/* A name that had to change, or is taken, ends in a hash of what it was. */
static void choose_name(struct buf *name, const json_t *catalog, const char *prefix,
			struct span own_name)
{
	uint32_t sum = hash(hash(2166136261U, span_of(prefix)), own_name);

	buf_add_text(name, prefix);
	buf_add(name, own_name);
	for (size_t i = 0; i < name->len; i++)
		name->data[i] = legal(name->data[i]);
	bool usable = name->len <= NAME_MAX_LEN &&
		      span_equal(span_from(buf_span(name), strlen(prefix)), own_name);
	size_t stem_len = name->len < STEM_MAX_LEN ? name->len : STEM_MAX_LEN;

	for (; !usable || json_object_get(catalog, buf_text(name)); usable = true) {
		buf_set_len(name, stem_len);
		buf_printf(name, "_%08" PRIx32, sum++);
	}
}

static bool is_callable(const json_t *tool)
{
	return json_string_length(json_object_get(tool, "name")) &&
	       !json_member_is(json_object_get(tool, "execution"), "taskSupport", "required");
}

json_t *catalog_build(const struct server *servers, size_t count)
{
	json_t *catalog = json_object();
	struct buf name = { 0 };
	json_t *tool;
	size_t i;

	for (size_t owner = 0; owner < count; owner++) {
		json_array_foreach (servers[owner].tools, i, tool) {
			if (!is_callable(tool))
				continue;
			buf_clear(&name);
			choose_name(&name, catalog, servers[owner].config.prefix,
				    json_span(json_object_get(tool, "name")));
			json_object_set_new(
				catalog, buf_text(&name),
				json_pack("{si sO}", "server", (int)owner, "tool", tool));
		}
	}
	buf_release(&name);
	return catalog;
}

bool catalog_may_hold(const struct server *server, const char *name)
{
	const char *prefix = server->config.prefix;

	for (size_t i = 0; prefix[i] && i < STEM_MAX_LEN; i++)
		if (name[i] != legal(prefix[i]))
			return false;
	return true;
}

/* Providers refuse a whole request over one schema that is not an object's. */
static json_t *parameters_of(const json_t *tool)
{
	json_t *schema = json_object_get(tool, "inputSchema");
	json_t *parameters = json_is_object(schema) ? json_copy(schema) : json_object();

	json_object_set_new(parameters, "type", json_string("object"));
	json_set_default_new(parameters, "properties", json_object());
	return parameters;
}

json_t *catalog_describe(json_t *catalog)
{
	json_t *tools = json_array();
	const char *name;
	json_t *entry;

	json_object_foreach (catalog, name, entry) {
		const json_t *tool = json_object_get(entry, "tool");
		const char *title = json_get_string(tool, "title", name);

		json_array_append_new(tools, json_pack("{ss ss so}", "name", name, "description",
						       json_get_string(tool, "description", title),
						       "parameters", parameters_of(tool)));
	}
	return tools;
}
