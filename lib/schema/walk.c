#include "schema/walk.h"

#include "schema/ref.h"

enum {
	BASE_BUDGET = 10 * 1000 * 1000,
	BUDGET_PER_BYTE = 50,
	VISIT_COST = 32,
	DEPTH_MAX = 1000,
	PAIRS_MAX = 1000 * 1000 * 1000
};

static size_t weigh(const json_t *value)
{
	size_t weight = VISIT_COST + json_string_length(value);
	const char *key;
	json_t *member;
	size_t index;

	json_array_foreach (value, index, member)
		weight += weigh(member);
	json_object_foreach ((json_t *)value, key, member)
		weight += strlen(key) + weigh(member);
	return weight;
}

/* Without "$schema", having "definitions" rather than "$defs" marks draft 7 or earlier. */
static bool is_old_draft(const json_t *root)
{
	const char *draft = json_get_string(root, "$schema", NULL);

	return draft ? strstr(draft, "/draft-0") != NULL
		     : json_object_get(root, "definitions") != NULL;
}

void schema_walk_start(struct schema_walk *walk, const json_t *root, const json_t *value)
{
	/* Each part of the value may have to meet each part of the schema, but only once. */
	double pairs = (double)weigh(value) / VISIT_COST * (double)weigh(root) / 2;

	*walk = (struct schema_walk){
		.root = root,
		.ref_hides_siblings = is_old_draft(root),
		.budget = BASE_BUDGET + BUDGET_PER_BYTE * (int64_t)(weigh(value) + weigh(root)) +
			  (pairs < PAIRS_MAX ? (int64_t)pairs : PAIRS_MAX),
	};
}

void schema_walk_release(struct schema_walk *walk)
{
	schema_patterns_free(walk);
	buf_release(&walk->path);
}

bool schema_spend(struct schema_walk *walk, size_t work)
{
	walk->budget -= (int64_t)work;
	walk->gave_up |= walk->budget < 0;
	return !walk->gave_up;
}

bool schema_enter(struct schema_walk *walk)
{
	walk->gave_up |= walk->depth == DEPTH_MAX;
	if (!schema_spend(walk, VISIT_COST))
		return false;
	walk->depth++;
	return true;
}

const json_t *schema_ref(struct schema_walk *walk, const json_t *schema)
{
	const char *pointer = json_get_string(schema, "$ref", NULL);

	return pointer && schema_spend(walk, strlen(pointer))
		       ? schema_follow_ref(walk->root, schema)
		       : NULL;
}

const json_t *schema_of_item(const json_t *schema, size_t index)
{
	const json_t *leading = json_object_get(schema, "prefixItems");
	const json_t *rest = json_object_get(schema, "items");

	if (json_is_array(rest)) {
		leading = rest;
		rest = json_object_get(schema, "additionalItems");
	}
	return index < json_array_size(leading) ? json_array_get(leading, index) : rest;
}

const json_t *schema_of_property(const json_t *schema, const char *key)
{
	return json_object_get(json_object_get(schema, "properties"), key);
}

bool schema_names(const json_t *names, const char *name)
{
	return json_lists(names, name) || span_is(json_span(names), name);
}

static bool is_type_name(const json_t *name)
{
	return json_is_string(name) && is_one_of(json_string_value(name), SCHEMA_TYPES);
}

bool schema_types_are_known(const json_t *types)
{
	for (size_t i = 0; i < json_array_size(types); i++)
		if (!is_type_name(json_array_get(types, i)))
			return false;
	return json_array_size(types) || is_type_name(types);
}

bool schema_type_fits(const json_t *types, const json_t *value)
{
	static const char *const type_names[] = {
		[JSON_OBJECT] = "object",  [JSON_ARRAY] = "array", [JSON_STRING] = "string",
		[JSON_INTEGER] = "number", [JSON_REAL] = "number", [JSON_TRUE] = "boolean",
		[JSON_FALSE] = "boolean",  [JSON_NULL] = "null",
	};

	return schema_names(types, type_names[json_typeof(value)]) ||
	       (json_is_number(value) && schema_is_whole(json_number_value(value)) &&
		schema_names(types, "integer")) ||
	       !schema_types_are_known(types);
}
