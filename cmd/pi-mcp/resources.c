#include "resources.h"

#include "message/message.h"

static const struct {
	const char *name, *method, *argument, *description;
} tools[] = {
	{ "list_mcp_resources", "resources/list", "cursor",
	  "List the files, records and other data that an MCP server offers. For more, give the "
	  "nextCursor of a result as cursor." },
	{ "list_mcp_resource_templates", "resources/templates/list", "cursor",
	  "List the URI templates of an MCP server's resources. Fill one in to read it." },
	{ "read_mcp_resource", "resources/read", "uri", "Read a resource of an MCP server." },
};

static json_t *schema_of(const char *argument, json_t *names)
{
	json_t *properties = json_pack("{s{ss}}", argument, "type", "string");
	json_t *required = json_pack("[s*]", strcmp(argument, "uri") ? NULL : argument);

	if (json_string_length(json_array_get(names, 0)))
		json_object_set_new(properties, "server",
				    json_pack("{ss sO}", "type", "string", "enum", names));
	if (json_array_size(names) > 1)
		json_array_append_new(required, json_string("server"));
	return json_pack("{so so}", "properties", properties, "required", required);
}

static bool offers(const struct server *server, const char *tool)
{
	return server->has_resources && config_offers_tool(server->config.entry, tool);
}

json_t *resources_tools(const struct server *servers, size_t count)
{
	json_t *listed = json_array();

	for (size_t i = 0; i < COUNT_OF(tools); i++) {
		json_t *names = json_array();

		for (const struct server *each = servers; each < servers + count; each++)
			if (offers(each, tools[i].name))
				json_array_append_new(names, json_text(span_of(each->config.name)));
		if (json_array_size(names))
			json_array_append_new(listed,
					      json_pack("{ss ss so}", "name", tools[i].name,
							"description", tools[i].description,
							"inputSchema",
							schema_of(tools[i].argument, names)));
		json_decref(names);
	}
	return listed;
}

const char *resources_method(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(tools); i++)
		if (!strcmp(name, tools[i].name))
			return tools[i].method;
	return NULL;
}

bool resources_may_concern(const struct server *server, const json_t *arguments)
{
	return !strcmp(json_get_string(arguments, "server", server->config.name),
		       server->config.name);
}

struct server *resources_find_server(struct server *servers, size_t count, const char *tool,
				     const json_t *arguments)
{
	struct server *found = NULL;

	for (struct server *each = servers; each < servers + count; each++) {
		if (!offers(each, tool) || !resources_may_concern(each, arguments))
			continue;
		if (found)
			return NULL;
		found = each;
	}
	return found;
}

json_t *resources_params(const char *method, const json_t *arguments)
{
	const char *key = strcmp(method, "resources/read") ? "cursor" : "uri";

	return json_pack("{ss*}", key, json_get_string(arguments, key, NULL));
}

/* A line for each, without what is meant for a user interface. */
static void add_lines(struct buf *text, const json_t *items)
{
	for (size_t i = 0; i < json_array_size(items); i++) {
		json_t *item = json_array_get(items, i);

		json_object_del(item, "icons");
		json_object_del(item, "_meta");
		json_add(text, item);
		buf_add_char(text, '\n');
	}
}

json_t *resources_result(json_t *result)
{
	const json_t *contents = json_object_get(result, "contents");
	json_t *cursor = json_object_get(result, "nextCursor"), *content = json_array();
	struct buf text = { 0 };

	for (size_t i = 0; i < json_array_size(contents); i++)
		json_array_append_new(content, json_pack("{ss sO}", "type", "resource", "resource",
							 json_array_get(contents, i)));
	add_lines(&text, json_object_get(result, "resources"));
	add_lines(&text, json_object_get(result, "resourceTemplates"));
	if (json_is_string(cursor))
		json_add_new(&text, json_pack("{sO}", "nextCursor", cursor));
	if (!json_array_size(content))
		json_array_append_new(content,
				      message_text_block(text.len ? span_trim(buf_span(&text))
								  : span_of("There is nothing.")));
	buf_release(&text);
	return json_pack("{so}", "content", content);
}
