/* A schema that a user wrote. The walk passes over a keyword that it cannot use, which here would
 * let any value through, so such a file is refused. */
#include "base/text_file.h"
#include "schema/schema.h"
#include "schema/walk.h"
#include "json/scan.h"

#define ONE_SCHEMA                                                                                 \
	"items|additionalItems|additionalProperties|contains|propertyNames|not|if|then|else"
#define SCHEMAS_BY_NAME "properties|patternProperties|dependentSchemas|$defs|definitions"
#define SCHEMAS_IN_ORDER "allOf|anyOf|oneOf|prefixItems"
#define NUMBERS                                                                                    \
	"minimum|maximum|exclusiveMinimum|exclusiveMaximum|multipleOf|minLength|maxLength|"        \
	"minItems|maxItems|minContains|maxContains|minProperties|maxProperties"
#define UNSUPPORTED "unevaluatedItems|unevaluatedProperties|$dynamicRef|$recursiveRef"
#define OTHER_KEYWORDS                                                                             \
	"type|enum|const|required|pattern|uniqueItems|dependentRequired|dependencies|$ref|$schema"

struct check {
	struct schema_walk walk;
	json_t *path; /* the keys and indexes that lead to the fault */
};

static const char *fault_of_schema(struct check *check, const json_t *schema);

static bool is_list_of_names(const json_t *list)
{
	for (size_t i = 0; i < json_array_size(list); i++)
		if (!json_is_string(json_array_get(list, i)))
			return false;
	return json_is_array(list);
}

static const char *fault_within(struct check *check, json_t *schemas)
{
	const char *fault = NULL, *name;
	json_t *schema;

	json_object_foreach (schemas, name, schema)
		if (!fault && (fault = fault_of_schema(check, schema)))
			json_array_insert_new(check->path, 0, json_string(name));
	for (size_t i = 0; !fault && i < json_array_size(schemas); i++)
		if ((fault = fault_of_schema(check, json_array_get(schemas, i))))
			json_array_insert_new(check->path, 0, json_integer((json_int_t)i));
	return fault;
}

/* Only an expression that does not compile gives the fallback, and so two different answers. */
static bool compiles(struct check *check, const char *text)
{
	return text && schema_pattern_matches(&check->walk, text, span_of(""), true) ==
			       schema_pattern_matches(&check->walk, text, span_of(""), false);
}

static bool names_compile(struct check *check, json_t *object)
{
	const char *name;
	json_t *value;

	json_object_foreach (object, name, value)
		if (!compiles(check, name))
			return false;
	return true;
}

static const char *fault_of_keyword(struct check *check, const json_t *schema, const char *key,
				    json_t *value)
{
	if (is_one_of(key, UNSUPPORTED) && !json_is_true(value))
		return "left out, as it is not supported";
	if (!strcmp(key, "patternProperties") && !names_compile(check, value))
		return "an object whose names are regular expressions";
	if (is_one_of(key, "items|prefixItems") && json_is_array(value))
		return fault_within(check, value);
	if (is_one_of(key, SCHEMAS_IN_ORDER))
		return json_array_size(value) ? fault_within(check, value) : "an array of schemas";
	if (!strcmp(key, "components") && json_is_object(json_object_get(value, "schemas")))
		return fault_of_keyword(check, value, "definitions",
					json_object_get(value, "schemas"));
	if (is_one_of(key, SCHEMAS_BY_NAME))
		return json_is_object(value) ? fault_within(check, value) : "an object of schemas";
	if (is_one_of(key, ONE_SCHEMA))
		return fault_of_schema(check, value);
	if (is_one_of(key, NUMBERS) && !json_is_number(value))
		return "a number";
	if (!strcmp(key, "type") && !schema_types_are_known(value))
		return "one of " SCHEMA_TYPES ", or an array of them";
	if (is_one_of(key, "uniqueItems|nullable") && !json_is_boolean(value))
		return "true or false";
	if (!strcmp(key, "required") && !is_list_of_names(value))
		return "an array of the names of properties";
	if (!strcmp(key, "enum") && !json_array_size(value))
		return "an array of values";
	if (!strcmp(key, "pattern") && !compiles(check, json_string_value(value)))
		return "a regular expression";
	if (!strcmp(key, "$ref") && !is_schema(schema_ref(&check->walk, schema)))
		return "a place in this file, such as #/$defs/NAME";
	return NULL;
}

/* Providers refuse OpenAPI 3.0's flag beside a limit, so it becomes a limit of its own. */
static void modernise_limit(json_t *schema, const char *limit, const char *flag)
{
	if (json_get_flag(schema, flag) && json_object_get(schema, limit)) {
		json_object_set(schema, flag, json_object_get(schema, limit));
		json_object_del(schema, limit);
	} else if (json_is_false(json_object_get(schema, flag))) {
		json_object_del(schema, flag);
	}
}

/* What should have stood at check->path, or NULL if all is well. */
static const char *fault_of_schema(struct check *check, const json_t *schema)
{
	const char *fault = NULL, *key;
	json_t *value;

	if (!is_schema(schema))
		return "a schema, such as {\"type\":\"string\"}";
	modernise_limit((json_t *)schema, "minimum", "exclusiveMinimum");
	modernise_limit((json_t *)schema, "maximum", "exclusiveMaximum");
	json_object_foreach ((json_t *)schema, key, value)
		if (!fault && (fault = fault_of_keyword(check, schema, key, value)))
			json_array_insert_new(check->path, 0, json_string(key));
	return fault;
}

/* A sample of the answer is often given for its schema. It too may have a title or description. */
static bool is_sample(json_t *schema)
{
	bool has_other_key = false;
	const char *key;
	json_t *value;

	json_object_foreach (schema, key, value) {
		if (is_one_of(key, OTHER_KEYWORDS "|" ONE_SCHEMA "|" SCHEMAS_BY_NAME
						  "|" SCHEMAS_IN_ORDER "|" NUMBERS))
			return false;
		has_other_key |= !is_one_of(key, "title|description");
	}
	return has_other_key;
}

static void explain(const char *file, const json_t *path, const char *wanted, struct buf *error)
{
	struct buf text = { 0 }, place = { 0 };
	size_t line = 1;

	text_file_read(file, &text, &place);
	json_blank_leniencies(&text);
	struct span at = scan_is_valid(buf_span(&text)) ? span_trim(buf_span(&text)) : NO_SPAN;
	for (size_t i = 0; i < json_array_size(path); i++) {
		const json_t *step = json_array_get(path, i);
		struct span element = NO_SPAN;

		for (json_int_t left = json_integer_value(step); left >= 0; left--)
			scan_next_element(at, &element);
		at = json_is_string(step) ? scan_member(at, json_string_value(step)) : element;
		if (json_is_string(step))
			buf_printf(&place, "%s%s", place.len ? "." : "", json_string_value(step));
	}
	for (const char *byte = text.data; at.data && byte < at.data; byte++)
		line += *byte == '\n';
	buf_printf(error, "%s:%zu: not a JSON Schema: %s must be %s", file, line,
		   place.len ? place.data : "the file", wanted);
	buf_release(&place);
	buf_release(&text);
}

json_t *schema_read_file(const char *path, struct buf *error)
{
	json_t *schema = json_parse_file(path, error);
	struct check check;

	if (!schema)
		return NULL;
	check.path = json_array();
	schema_walk_start(&check.walk, schema, schema);
	const char *wanted =
		is_sample(schema)
			? "a schema, with \"type\" and \"properties\", not a sample of the value"
			: fault_of_schema(&check, schema);
	if (wanted) {
		explain(path, check.path, wanted, error);
		json_decref(schema);
	}
	schema_walk_release(&check.walk);
	json_decref(check.path);
	return wanted ? NULL : schema;
}
