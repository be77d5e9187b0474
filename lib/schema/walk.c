#include "schema/walk.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "base/buf.h"

enum { BASE_BUDGET = 10 * 1000 * 1000, BUDGET_PER_BYTE = 50, VISIT_COST = 32, DEPTH_MAX = 1000 };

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
	*walk = (struct schema_walk){
		.root = root,
		.ref_hides_siblings = is_old_draft(root),
		.budget = BASE_BUDGET + BUDGET_PER_BYTE * (int64_t)weigh(value),
	};
}

void schema_walk_release(struct schema_walk *walk)
{
	schema_patterns_free(walk->patterns);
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

/* Decodes one step of a JSON pointer in a URI fragment. Returns where the next one starts. */
static const char *decode_step(const char *at, struct buf *name)
{
	for (; *at && *at != '/'; at++) {
		if (at[0] == '~' && (at[1] == '0' || at[1] == '1')) {
			buf_add_char(name, *++at == '0' ? '~' : '/');
		} else if (at[0] == '%' && isxdigit((unsigned char)at[1]) &&
			   isxdigit((unsigned char)at[2])) {
			buf_add_char(name, (char)strtol((char[]){ at[1], at[2], '\0' }, NULL, 16));
			at += 2;
		} else {
			buf_add_char(name, *at);
		}
	}
	return at;
}

const json_t *schema_ref(struct schema_walk *walk, const json_t *schema)
{
	const char *at = json_get_string(schema, "$ref", "");
	const json_t *target = walk->root;
	struct buf name = { 0 };

	if (*at++ != '#' || !schema_spend(walk, strlen(at)))
		return NULL;
	while (*at == '/') {
		buf_clear(&name);
		at = decode_step(at + 1, &name);
		target = json_is_array(target)
				 ? json_array_get(target, strtoul(buf_text(&name), NULL, 10))
				 : json_object_get(target, buf_text(&name));
	}
	buf_release(&name);
	return *at ? NULL : target;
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
	double number = json_number_value(value);

	return schema_names(types, type_names[json_typeof(value)]) ||
	       (json_is_number(value) && number == floor(number) &&
		schema_names(types, "integer")) ||
	       !schema_types_are_known(types);
}
