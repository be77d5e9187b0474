/* Checks arguments, after repairing what models get wrong: "3" for 3, or one item for a list.
 * No repair loses or invents anything. */
#include "schema/schema.h"

#include <float.h>
#include <math.h>

#include "schema/walk.h"
#include "json/scan.h"

/* Steals value, which it does not change, and returns a new reference. */
static json_t *coerce_new(struct schema_walk *walk, const json_t *schema, json_t *value);

static json_t *to_text(const json_t *value)
{
	struct buf text = { 0 };

	json_add(&text, value);
	json_t *string = json_text(buf_span(&text));
	buf_release(&text);
	return string;
}

/* A list that is cut off or badly quoted is no item of a list, though "[WIP] title" is. Nor is a
 * word for nothing, or an empty object. */
static bool is_no_item(const json_t *value)
{
	struct span text = span_trim(json_span(value));
	struct span items = scan_type(text) == '[' ? span_trim(span_from(text, 1)) : NO_SPAN;

	if (items.len)
		return strchr("\"'{", items.data[0]) || !memchr(items.data, ']', items.len - 1) ||
		       (items.data[items.len - 1] == ']' && items.data[0] == '[');
	return json_is_null(value) || (json_is_object(value) && !json_object_size(value)) ||
	       (text.data && (!text.len || span_is(text, "null") || span_is(text, "None") ||
			      span_is(text, "{}")));
}

/* Whether a double holds this number as it was written. It holds any 15 digits, unless their
 * exponent is out of its range. */
static bool is_kept_exactly(const json_t *parsed, struct span written)
{
	json_t *text = to_text(parsed);
	bool is_in_range = isnormal(json_real_value(parsed)) ||
			   !(span_find(written, span_of("e")) || span_find(written, span_of("E")));
	bool is_kept = !json_is_real(parsed) || span_equal(json_span(text), written) ||
		       (written.len <= DBL_DIG + 1 && is_in_range);

	json_decref(text);
	return is_kept;
}

/* value as one of the types, or NULL. */
static json_t *convert(const json_t *types, json_t *value)
{
	struct span text = span_trim(json_span(value));
	struct buf mended = { 0 };

	if (scan_type(text) == '[' || scan_type(text) == '{')
		json_add_mended(&mended, text);
	struct span source = mended.len ? buf_span(&mended) : text;
	json_t *parsed = scan_is_valid(source) ? json_parse(source, NULL) : NULL;
	buf_release(&mended);
	if (parsed && !json_is_null(parsed) && schema_type_fits(types, parsed) &&
	    is_kept_exactly(parsed, text))
		return parsed;
	json_decref(parsed);
	/* A fraction's digits are lost by now: 3.10 has become 3.1. */
	if (schema_names(types, "string") && (json_is_integer(value) || json_is_boolean(value)))
		return to_text(value);
	if (schema_names(types, "array") && !is_no_item(value))
		return json_pack("[O]", value);
	return NULL;
}

static json_t *replace(json_t *value, json_t *better)
{
	if (!better)
		return value;
	json_decref(value);
	return better;
}

/* value coerced to fit one of the branches, or NULL. Making a list of it is the last resort. */
static json_t *coerce_to_branch(struct schema_walk *walk, const json_t *branches, json_t *value)
{
	json_t *best = NULL;
	json_t *branch;
	size_t index;

	json_array_foreach (branches, index, branch)
		if (schema_accepts(walk, branch, value))
			return NULL;
	json_array_foreach (branches, index, branch) {
		json_t *candidate = coerce_new(walk, branch, json_incref(value));
		bool better = !best || (json_is_array(best) && !json_is_array(candidate));

		if (better && schema_accepts(walk, branch, candidate))
			best = replace(best, candidate);
		else
			json_decref(candidate);
	}
	return best;
}

/* A required list that is missing, while the fields of its one item stand in its place:
 * {"oldText":...,"newText":...} for {"edits":[{"oldText":...,"newText":...}]}. */
static void gather_lone_item(const json_t *schema, const char *list_name, json_t *object)
{
	const json_t *item_schema = schema_of_item(schema_of_property(schema, list_name), 0);
	const char *key;
	json_t *member;

	if (json_object_get(object, list_name))
		return;
	json_t *item = json_object();
	json_object_foreach (object, key, member)
		if (schema_of_property(item_schema, key) && !schema_of_property(schema, key))
			json_object_set(item, key, member);
	json_object_foreach (item, key, member)
		json_object_del(object, key);
	if (json_object_size(item))
		json_object_set_new(object, list_name, json_pack("[O]", item));
	json_decref(item);
}

static json_t *coerce_members(struct schema_walk *walk, const json_t *schema, json_t *value)
{
	const json_t *required = json_object_get(schema, "required");
	const json_t *others = json_object_get(schema, "patternProperties")
				       ? NULL
				       : json_object_get(schema, "additionalProperties");
	json_t *object = json_copy(value);
	const char *key;
	json_t *member;
	size_t index;
	void *next;

	json_array_foreach (required, index, member)
		if (json_is_string(member) && schema_spend(walk, json_object_size(object)))
			gather_lone_item(schema, json_string_value(member), object);
	json_object_foreach_safe (object, next, key, member) {
		const json_t *own = schema_of_property(schema, key);
		const json_t *rule = own ? own : others;

		if (json_is_null(member) && !schema_names(required, key) &&
		    !schema_accepts(walk, rule, member))
			json_object_del(object, key);
		else
			json_object_set_new(object, key,
					    coerce_new(walk, rule, json_incref(member)));
	}
	return object;
}

static json_t *coerce_items(struct schema_walk *walk, const json_t *schema, const json_t *value)
{
	json_t *array = json_array();
	json_t *item;
	size_t index;

	json_array_foreach (value, index, item)
		json_array_append_new(
			array, coerce_new(walk, schema_of_item(schema, index), json_incref(item)));
	return array;
}

static json_t *coerce_keywords(struct schema_walk *walk, const json_t *schema, json_t *value)
{
	const json_t *types = json_object_get(schema, "type");
	const json_t *parts = json_object_get(schema, "allOf");

	if (!schema_type_fits(types, value) && schema_spend(walk, json_string_length(value)))
		value = replace(value, convert(types, value));
	if (json_is_object(value))
		value = replace(value, coerce_members(walk, schema, value));
	if (json_is_array(value))
		value = replace(value, coerce_items(walk, schema, value));
	for (size_t i = 0; i < json_array_size(parts); i++)
		value = coerce_new(walk, json_array_get(parts, i), value);
	value = replace(value, coerce_to_branch(walk, json_object_get(schema, "anyOf"), value));
	return replace(value, coerce_to_branch(walk, json_object_get(schema, "oneOf"), value));
}

static json_t *coerce_new(struct schema_walk *walk, const json_t *schema, json_t *value)
{
	if (!schema_spend(walk, 8) || !json_is_object(schema) || !schema_enter(walk))
		return value;
	const json_t *target = schema_ref(walk, schema);
	value = coerce_new(walk, target, value);
	if (!target || !walk->ref_hides_siblings)
		value = coerce_keywords(walk, schema, value);
	walk->depth--;
	return value;
}

bool schema_numbers_are_exact(const json_t *value, struct buf *error)
{
	bool are_exact = !json_may_be_rounded(value);
	const char *key;
	json_t *member;
	size_t index;

	if (!are_exact && error)
		buf_printf(error,
			   "Invalid arguments:\n- a number near %.3g is too large to be passed on "
			   "exactly; send its digits as a string",
			   json_real_value(value));
	json_array_foreach (value, index, member)
		are_exact = are_exact && schema_numbers_are_exact(member, error);
	json_object_foreach ((json_t *)value, key, member)
		are_exact = are_exact && schema_numbers_are_exact(member, error);
	return are_exact;
}

bool schema_fits(const json_t *schema, const json_t *value, struct buf *problems)
{
	struct schema_walk walk;

	schema_walk_start(&walk, schema, value);
	walk.problems = problems;
	bool fits = schema_validate(&walk, schema, value) || walk.gave_up;
	schema_walk_release(&walk);
	return fits;
}

/* Steals value, and returns NULL. */
static json_t *refuse_new(const json_t *schema, json_t *value, bool checks_formats,
			  struct buf *error)
{
	struct schema_walk walk;

	schema_walk_start(&walk, schema, value);
	walk.checks_formats = checks_formats;
	walk.problems = error;
	buf_add_text(error, "Invalid arguments:");
	schema_validate(&walk, schema, value);
	if (!walk.problem_count)
		buf_add_text(error,
			     "\n- arguments: too costly to check, because of deep nesting, a "
			     "schema that refers to itself or a pattern that backtracks");
	schema_walk_release(&walk);
	json_decref(value);
	return NULL;
}

static json_t *check(const json_t *schema, const json_t *arguments, bool checks_formats,
		     struct buf *error)
{
	json_t *value = arguments ? json_incref((json_t *)arguments) : json_object();
	struct schema_walk walk;

	if (!json_is_object(value)) {
		json_t *any_object = json_pack("{s:s}", "type", "object");
		refuse_new(any_object, value, false, error);
		json_decref(any_object);
		return NULL;
	}
	schema_walk_start(&walk, schema, value);
	walk.checks_formats = checks_formats;
	bool valid = schema_accepts(&walk, schema, value);
	if (!valid) {
		json_t *coerced = coerce_new(&walk, schema, json_incref(value));
		bool usable = json_is_object(coerced) && !walk.gave_up;

		valid = usable && schema_accepts(&walk, schema, coerced);
		json_decref(usable ? value : coerced);
		value = usable ? coerced : value;
	}
	schema_walk_release(&walk);
	if (!valid)
		return refuse_new(schema, value, checks_formats, error);
	if (schema_numbers_are_exact(value, error))
		return value;
	json_decref(value);
	return NULL;
}

json_t *schema_check_arguments(const json_t *schema, const json_t *arguments, struct buf *error)
{
	return check(schema, arguments, false, error);
}

json_t *schema_check_answer(const json_t *schema, const json_t *arguments, struct buf *error)
{
	return check(schema, arguments, true, error);
}
