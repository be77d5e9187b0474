#include "request/tools.h"

#include <ctype.h>

#include "schema/ref.h"
#include "wire/encoder.h"
#include "wire/wire.h"

enum { PROPERTY_NAME_MAX = 64, HASH_LEN = 7, REFERENCES_MAX = 64 };

static bool has_type(const json_t *schema, const char *name)
{
	return json_member_is(schema, "type", name) ||
	       json_lists(json_object_get(schema, "type"), name);
}

/* Where branches give one property different schemas, it gets an anyOf of them. */
static void offer_properties(json_t *offered, const json_t *properties)
{
	const char *name;
	json_t *schema;

	json_object_foreach ((json_t *)properties, name, schema) {
		json_t *known = json_object_get(offered, name),
		       *choices = json_object_get(known, "anyOf");

		if (!known)
			json_object_set_new(offered, name, json_deep_copy(schema));
		else if (json_is_array(choices))
			json_array_append_new(choices, json_deep_copy(schema));
		else if (!json_equal(known, schema))
			json_object_set_new(
				offered, name,
				json_pack("{s:[O, o]}", "anyOf", known, json_deep_copy(schema)));
	}
}

static void require(json_t *root, const json_t *names)
{
	json_t *required = json_array(), *name;
	const json_t *lists[] = { json_object_get(root, "required"), names };
	size_t index;

	for (size_t i = 0; i < COUNT_OF(lists); i++)
		json_array_foreach (lists[i], index, name)
			if (json_is_string(name) && !json_lists(required, json_string_value(name)))
				json_array_append(required, name);
	if (json_array_size(required))
		json_object_set(root, "required", required);
	json_decref(required);
}

/* Gives the root the properties of all that `part` refers or branches to. */
static void absorb(json_t *root, json_t *original, const json_t *part, bool is_certain, int *budget)
{
	static const char *const combinators[] = { "allOf", "anyOf", "oneOf" };
	size_t index;
	json_t *branch;

	if (!json_is_object(part))
		return;
	if (part != original)
		offer_properties(json_object_get(root, "properties"),
				 json_object_get(part, "properties"));
	if (is_certain)
		require(root, json_object_get(part, "required"));
	if (schema_follow_ref(original, part) && (*budget)-- > 0)
		absorb(root, original, schema_follow_ref(original, part), is_certain, budget);
	for (size_t i = 0; i < COUNT_OF(combinators); i++)
		json_array_foreach (json_object_get(part, combinators[i]), index, branch)
			absorb(root, original, branch, is_certain && !i, budget);
}

static json_t *plain_root(json_t *original, bool may_branch)
{
	static const char *const refused[] = { "$ref", "allOf", "anyOf", "oneOf",
					       "not",  "enum",  "const" };
	json_t *root = json_is_object(original) ? json_deep_copy(original) : json_object();
	int budget = REFERENCES_MAX;

	json_object_set_new(root, "type", json_string("object"));
	if (!json_is_object(json_object_get(root, "properties")))
		json_object_set_new(root, "properties", json_object());
	if (may_branch && !json_object_get(root, "$ref"))
		return root;
	absorb(root, original, original, true, &budget);
	for (size_t i = 0; i < COUNT_OF(refused); i++)
		json_object_del(root, refused[i]);
	return root;
}

/* A new string: the name, or one that Claude takes and that no other name becomes. */
static json_t *property_name(struct span name, json_t *renamed)
{
	struct buf sent = { 0 };

	for (size_t i = 0; i < name.len && i < PROPERTY_NAME_MAX; i++)
		if (isalnum((unsigned char)name.data[i]) || strchr("_.-", name.data[i]))
			buf_add_char(&sent, name.data[i]);
	if (!name.len || sent.len < name.len) {
		if (sent.len > PROPERTY_NAME_MAX - HASH_LEN)
			buf_set_len(&sent, PROPERTY_NAME_MAX - HASH_LEN);
		buf_printf(&sent, "_%06x", (unsigned)(span_hash(name) & 0xffffff));
		json_object_set_new(renamed, sent.data, json_text(name));
	}
	json_t *text = json_text(buf_span(&sent));
	buf_release(&sent);
	return text;
}

static void rename_properties(json_t *schema, json_t *renamed)
{
	json_t *required = json_object_get(schema, "required"), *properties = json_object(), *value;
	const char *key;
	size_t index;

	json_object_foreach (json_object_get(schema, "properties"), key, value) {
		json_t *name = property_name(span_of(key), renamed);

		json_object_set(properties, json_string_value(name), value);
		json_decref(name);
	}
	if (json_object_size(properties))
		json_object_set(schema, "properties", properties);
	json_decref(properties);
	json_array_foreach (required, index, value)
		json_array_set_new(required, index, property_name(json_span(value), renamed));
}

struct fitting {
	json_t *renamed; /* NULL: any name will do */
	bool lacks_const;
};

static void fit_schema(json_t *schema, const struct fitting *fitting);

static void fit_named_schemas(json_t *schemas, const struct fitting *fitting)
{
	const char *name;
	json_t *schema;
	void *next;

	json_object_foreach_safe (schemas, next, name, schema) {
		if (json_is_false(schema))
			json_object_del(schemas, name);
		else if (!json_is_object(schema))
			json_object_set_new(schemas, name, json_object());
		else
			fit_schema(schema, fitting);
	}
}

/* One keyword of the wrong type, such as draft 4's "exclusiveMinimum": true, fails the request. */
static void drop_mistyped_keywords(json_t *schema)
{
	const char *key;
	json_t *value;
	void *next;

	json_object_foreach_safe (schema, next, key, value) {
		bool is_bound = is_one_of(key, "minimum|maximum|exclusiveMinimum|exclusiveMaximum");

		if ((json_is_null(value) && !is_one_of(key, "const|default")) ||
		    (is_bound && !json_is_number(value)) ||
		    (is_one_of(key, "required|enum|examples") && !json_is_array(value)))
			json_object_del(schema, key);
	}
}

static void fit_schema(json_t *schema, const struct fitting *fitting)
{
	const char *key;
	json_t *value;
	size_t index;

	json_array_foreach (schema, index, value) {
		if (json_is_true(value))
			json_array_set_new(schema, index, json_object());
		fit_schema(value, fitting);
	}
	drop_mistyped_keywords(schema);
	json_t *items = json_object_get(schema, "items");
	if (json_is_array(items)) /* an older draft's tuple */
		json_object_set_new(schema, "items",
				    json_array_size(items) ? json_pack("{s:O}", "anyOf", items)
							   : json_object());
	else if (!json_is_object(items) && (items || has_type(schema, "array")))
		json_object_set_new(schema, "items", json_object());
	if (has_type(schema, "object") && !json_is_object(json_object_get(schema, "properties")))
		json_object_set_new(schema, "properties", json_object());
	if (fitting->lacks_const && json_object_get(schema, "const")) {
		json_object_set_new(schema, "enum",
				    json_pack("[O]", json_object_get(schema, "const")));
		json_object_del(schema, "const");
	}
	if (fitting->renamed)
		rename_properties(schema, fitting->renamed);
	json_object_foreach (schema, key, value) {
		if (is_one_of(key, "properties|patternProperties|$defs|definitions"))
			fit_named_schemas(value, fitting);
		else if (is_one_of(key, "items|prefixItems|additionalProperties|contains|allOf|"
					"anyOf|oneOf|not|if|then|else"))
			fit_schema(value, fitting);
	}
}

json_t *tools_fit(struct span tools, const struct model *model, json_t **renamed)
{
	const struct encoder *encoder = model->wire->encoder;
	json_t *given = json_parse(tools, NULL), *fitted = json_array(), *tool;
	json_t *names = json_object(), *properties = json_object();
	bool is_claude = encoder == &anthropic_encoder || encoder == &bedrock_encoder ||
			 strstr(model->id, "claude");
	bool is_gemini = encoder == &gemini_encoder; /* it ignores `const`, but obeys `enum` */
	struct fitting fitting = { is_claude ? properties : NULL, is_gemini };
	size_t index;

	json_array_foreach (given, index, tool) {
		json_t *real = json_object_get(tool, "name");
		char name[TOOL_NAME_MAX + 1];

		if (!json_string_length(real))
			continue;
		tool_name_fit(name, json_span(real));
		if (json_object_get(names, name)) {
			complain(
				"a tool is left out, since two would reach the provider as \"%s\"; "
				"rename one",
				name);
			continue;
		}
		json_t *schema = plain_root(json_object_get(tool, "parameters"), is_gemini);
		fit_schema(schema, &fitting);
		json_object_set(names, name, real);
		json_array_append_new(fitted,
				      json_pack("{s:s, s:s, s:o}", "name", name, "description",
						json_get_string(tool, "description", ""),
						"parameters", schema));
	}
	json_decref(given);
	*renamed = json_pack("{s:o, s:o}", "tools", names, "properties", properties);
	return fitted;
}
