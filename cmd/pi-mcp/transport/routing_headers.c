#include "transport/routing_headers.h"

#include <ctype.h>

#include "base/base64.h"
#include "net/http.h"

static bool travels_as_is(struct span value)
{
	for (size_t i = 0; i < value.len; i++)
		if (!isprint((unsigned char)value.data[i]))
			return false;
	return span_trim(value).len == value.len && !span_starts_with(value, "=?base64?");
}

static void add_header(json_t *lines, const char *prefix, const char *name, const json_t *value)
{
	struct buf line = { 0 };

	buf_printf(&line, "%s%s: ", prefix, name);
	if (!json_is_string(value)) {
		json_add(&line, value);
	} else if (travels_as_is(json_span(value))) {
		buf_add(&line, json_span(value));
	} else {
		buf_add_text(&line, "=?base64?");
		base64_encode(&line, json_span(value));
		buf_add_text(&line, "?=");
	}
	if ((json_is_string(value) || json_is_integer(value) || json_is_boolean(value)) &&
	    !strchr(name, ':') && http_header_is_valid(buf_text(&line)))
		json_array_append_new(lines, json_text(buf_span(&line)));
	buf_release(&line);
}

static void add_marked_arguments(json_t *lines, json_t *schema, const json_t *value)
{
	const char *header = json_get_string(schema, "x-mcp-header", NULL);
	const char *key;
	json_t *property;

	if (header)
		add_header(lines, "Mcp-Param-", header, value);
	json_object_foreach (json_object_get(schema, "properties"), key, property)
		add_marked_arguments(lines, property, json_object_get(value, key));
}

void routing_headers_add(json_t *lines, const json_t *message, json_t *schema)
{
	const json_t *params = json_object_get(message, "params");

	add_header(lines, "Mcp-", "Method", json_object_get(message, "method"));
	add_header(lines, "Mcp-", "Name", json_object_get(params, "name"));
	add_header(lines, "Mcp-", "Name", json_object_get(params, "uri"));
	add_marked_arguments(lines, schema, json_object_get(params, "arguments"));
}
