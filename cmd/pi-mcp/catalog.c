#include "catalog.h"

#include <ctype.h>
#include <inttypes.h>
#include <openssl/sha.h>

#include "base/utf8.h"
#include "resources.h"

enum { INSTRUCTIONS_MAX = 4096 };
enum { NAME_MAX_LEN = 64, STEM_MAX_LEN = NAME_MAX_LEN - sizeof("_12345678") + 1 };

static char legal(const struct config *config, char byte)
{
	return isalnum((unsigned char)byte) || (byte == '-' && config->dialect != DIALECT_PI) ? byte
											      : '_';
}

/* FNV-1a */
static uint32_t hash(uint32_t sum, struct span text)
{
	for (size_t i = 0; i < text.len; i++)
		sum = (sum ^ (unsigned char)text.data[i]) * 16777619U;
	return sum;
}

static uint32_t hash_as_pi(const char *server_name, struct span own_name)
{
	unsigned char digest[SHA256_DIGEST_LENGTH];
	struct buf text = { 0 };
	uint32_t sum = 0;

	buf_add(&text, (struct span){ server_name, strlen(server_name) + 1 });
	buf_add(&text, own_name);
	SHA256((unsigned char *)text.data, text.len, digest);
	for (size_t i = 0; i < sizeof(sum); i++)
		sum = sum << 8 | digest[i];
	buf_release(&text);
	return sum;
}

/* A name that is too long or taken ends in a hash of what it was. Except in pi's files, so does one
 * that had to change. */
static void choose_name(struct buf *name, const json_t *catalog, const struct config *config,
			struct span own_name)
{
	const char *prefix = config->prefix;
	bool as_pi = config->dialect == DIALECT_PI;

	buf_add_text(name, prefix);
	buf_add(name, own_name);
	for (size_t i = 0; i < name->len; i++)
		name->data[i] = legal(config, name->data[i]);
	bool usable = name->len <= NAME_MAX_LEN &&
		      (as_pi || span_equal(span_from(buf_span(name), strlen(prefix)), own_name));

	if (usable && !json_object_get(catalog, buf_text(name)))
		return;
	uint32_t sum = as_pi ? hash_as_pi(config->name, own_name)
			     : hash(hash(2166136261U, span_of(prefix)), own_name);
	size_t stem_len = name->len < STEM_MAX_LEN ? name->len : STEM_MAX_LEN;

	do {
		buf_set_len(name, stem_len);
		buf_printf(name, "_%08" PRIx32, sum++);
	} while (json_object_get(catalog, buf_text(name)));
}

static bool is_offered(const struct server *server, const json_t *tool)
{
	return json_string_length(json_object_get(tool, "name")) &&
	       config_offers_tool(server->config.entry, json_get_string(tool, "name", "")) &&
	       !json_member_is(json_object_get(tool, "execution"), "taskSupport", "required");
}

/* A new string: what the user calls the server, or else what it calls itself. */
static json_t *name_of(const struct server *server)
{
	const char *own =
		json_get_string(json_object_get(server->greeting, "serverInfo"), "name", "MCP");

	return json_text(
		utf8_head(span_of(*server->config.name ? server->config.name : own), NAME_MAX_LEN));
}

static json_t *exposures_of(json_t *catalog, const struct server *server, json_int_t index)
{
	json_t *exposures = json_object(), *entry;
	const char *name;

	json_object_foreach (catalog, name, entry) {
		const char *own = json_get_string(json_object_get(entry, "tool"), "name", "");

		if (json_get_integer(entry, "server", -1) == index)
			json_object_set_new(
				exposures, name,
				json_string(config_exposure(server->config.entry, own)));
	}
	return exposures;
}

json_t *catalog_describe_servers(json_t *catalog, const struct server *servers, size_t count)
{
	json_t *described = json_array();

	for (const struct server *server = servers; server < servers + count; server++) {
		struct span text =
			span_trim(json_span(json_object_get(server->greeting, "instructions")));
		const char *summary = json_get_string(server->config.entry, "description", NULL);

		if (server->tools)
			json_array_append_new(
				described,
				json_pack("{so so ss* so*}", "name", name_of(server), "tools",
					  exposures_of(catalog, server, server - servers),
					  "description", summary, "instructions",
					  text.len ? json_text(utf8_head(text, INSTRUCTIONS_MAX))
						   : NULL));
	}
	return described;
}

json_t *catalog_build(const struct server *servers, size_t count)
{
	json_t *catalog = json_object();
	struct buf name = { 0 };
	json_t *tool;
	size_t i;

	for (size_t owner = 0; owner < count; owner++) {
		json_array_foreach (servers[owner].tools, i, tool) {
			if (!is_offered(&servers[owner], tool))
				continue;
			buf_clear(&name);
			choose_name(&name, catalog, &servers[owner].config,
				    json_span(json_object_get(tool, "name")));
			json_object_set_new(
				catalog, buf_text(&name),
				json_pack("{si sO}", "server", (int)owner, "tool", tool));
		}
	}
	json_t *for_resources = resources_tools(servers, count);

	json_array_foreach (for_resources, i, tool)
		json_set_default_new(catalog, json_get_string(tool, "name", ""),
				     json_pack("{sO}", "tool", tool));
	json_decref(for_resources);
	buf_release(&name);
	return catalog;
}

bool catalog_may_hold(const struct server *server, const char *name)
{
	const char *prefix = server->config.prefix;

	for (size_t i = 0; prefix[i] && i < STEM_MAX_LEN; i++)
		if (name[i] != legal(&server->config, prefix[i]))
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

		/* A server's own readOnlyHint is only its word, and no guard can rest on that. */
		json_t *read_only = json_object_get(entry, "server") ? NULL : json_true();

		json_array_append_new(
			tools, json_pack("{ss ss so so*}", "name", name, "description",
					 json_get_string(tool, "description", title), "parameters",
					 parameters_of(tool), "readOnly", read_only));
	}
	return tools;
}
