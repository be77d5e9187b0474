/* Drafts 7 and 2020-12, as a table of keywords. One that is not in it, or is malformed, is
 * ignored: the model could do nothing about it. */
#include "schema/walk.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/utf8.h"

enum { PROBLEMS_MAX = 20, QUOTE_MAX = 200, COPY_COST = 16 };

/* One keyword of `schema`, whose own value is `rule`, about to judge `value`. */
struct check {
	struct schema_walk *walk;
	const json_t *schema, *rule, *value;
	const struct keyword *keyword;
};

enum side { BELOW = 1, AT = 2, ABOVE = 4 };

struct keyword {
	const char *name;
	bool (*holds)(const struct check *check);
	unsigned types; /* of the values that it judges */
	/* What to say when it fails, with %s for the rule. NULL if `holds` reports for itself. */
	const char *demand;
	unsigned sides; /* for a limit: where a value may lie */
};

static void add_quoted(struct buf *out, const json_t *value)
{
	size_t start = out->len;

	json_add(out, value);
	struct span quote = span_from(buf_span(out), start);
	if (quote.len > QUOTE_MAX) {
		buf_set_len(out, start + utf8_head(quote, QUOTE_MAX).len);
		buf_add_text(out, "...");
	}
}

/* Adds a problem at the current path. rule and received are optional. Returns false. */
static bool report(struct schema_walk *walk, const char *demand, const json_t *rule,
		   const json_t *received)
{
	struct buf quoted = { 0 };

	if (!walk->problems || walk->gave_up || walk->problem_count++ >= PROBLEMS_MAX)
		return false;
	buf_add_text(walk->problems, "\n- ");
	buf_add(walk->problems, walk->path.len ? utf8_tail(buf_span(&walk->path), QUOTE_MAX)
					       : span_of("arguments"));
	buf_add_text(walk->problems, ": ");
	add_quoted(&quoted, rule);
	buf_printf(walk->problems, demand, buf_text(&quoted));
	if (received) {
		buf_add_text(walk->problems, "; received ");
		add_quoted(walk->problems, received);
	}
	buf_release(&quoted);
	return false;
}

/* Returns the path's length before, to go back to. */
static size_t descend(struct schema_walk *walk, const char *key, size_t index)
{
	size_t len = walk->path.len;

	buf_add_text(&walk->path, len ? "." : "");
	if (key)
		buf_add_text(&walk->path, key);
	else if (walk->problems)
		buf_printf(&walk->path, "%zu", index);
	return len;
}

static bool validate_child(struct schema_walk *walk, const json_t *schema, const json_t *child,
			   const char *key, size_t index)
{
	size_t len = descend(walk, key, index);
	bool valid = schema_validate(walk, schema, child);

	buf_set_len(&walk->path, len);
	return valid;
}

static bool has_type(const struct check *check)
{
	return schema_type_fits(check->rule, check->value);
}

/* A copy in which 1.0 is 1, as it is to a schema. */
static json_t *normalise(struct schema_walk *walk, const json_t *value)
{
	double real = json_real_value(value);
	const char *key;
	json_t *member;
	size_t index;

	schema_spend(walk, COPY_COST + json_string_length(value));
	if (json_is_real(value) && schema_is_whole(real) && fabs(real) < 0x1p63)
		return json_integer((json_int_t)real);
	json_t *copy = json_copy((json_t *)value);
	json_array_foreach (value, index, member)
		json_array_set_new(copy, index, normalise(walk, member));
	json_object_foreach ((json_t *)value, key, member)
		json_object_set_new(copy, key, normalise(walk, member));
	return copy;
}

static bool equal(struct schema_walk *walk, const json_t *a, const json_t *b)
{
	if (json_is_string(a) || json_is_string(b) ||
	    (json_typeof(a) == json_typeof(b) && json_is_number(a)))
		return schema_spend(walk, 1) && json_equal(a, b);
	json_t *left = normalise(walk, a);
	json_t *right = normalise(walk, b);
	bool same = json_equal(left, right);
	json_decref(left);
	json_decref(right);
	return same;
}

static bool is_constant(const struct check *check)
{
	return equal(check->walk, check->rule, check->value);
}

static bool is_listed(const struct check *check)
{
	for (size_t i = 0; i < json_array_size(check->rule) && !check->walk->gave_up; i++)
		if (equal(check->walk, json_array_get(check->rule, i), check->value))
			return true;
	return !json_is_array(check->rule);
}

/* A number's value, or a size. A long double holds any 64-bit integer where it can. */
static long double measure(const json_t *value)
{
	struct span text = json_span(value);
	size_t size = json_array_size(value) + json_object_size(value);

	if (json_is_number(value))
		return json_is_real(value) ? json_real_value(value)
					   : (long double)json_integer_value(value);
	for (size_t i = 0; i < text.len; i++)
		size += ((unsigned char)text.data[i] & 0xc0) != 0x80;
	return (long double)size;
}

static bool is_within_limit(const struct check *check)
{
	long double amount = measure(check->value);
	long double limit = measure(check->rule);
	enum side side = amount < limit ? BELOW : amount > limit ? ABOVE : AT;
	const char *name = check->keyword->name;

	/* OpenAPI 3.0 and draft 4 make a limit exclusive by a flag beside it. */
	if (side == AT && is_one_of(name, "minimum|maximum") &&
	    json_get_flag(check->schema,
			  !strcmp(name, "minimum") ? "exclusiveMinimum" : "exclusiveMaximum"))
		return report(check->walk, "must not be the limit itself, %s", check->rule, NULL);
	schema_spend(check->walk, json_string_length(check->value));
	return !json_is_number(check->rule) || (check->keyword->sides & side);
}

static bool is_multiple(const struct check *check)
{
	if (json_number_value(check->rule) <= 0)
		return true;
	if (json_is_integer(check->value) && json_is_integer(check->rule))
		return json_integer_value(check->value) % json_integer_value(check->rule) == 0;
	/* 0.3 is three times 0.1, though their nearest doubles disagree. */
	double times = fabs(json_number_value(check->value) / json_number_value(check->rule));
	return schema_is_whole(times)
		       ? isfinite(times)
		       : fabs(times - (double)(int64_t)(times + 0.5)) <= 4 * DBL_EPSILON * times;
}

static bool matches_pattern(const struct check *check)
{
	return !json_is_string(check->rule) ||
	       schema_pattern_matches(check->walk, json_string_value(check->rule),
				      json_span(check->value), true);
}

static bool has_format(const struct check *check)
{
	const char *format = json_string_value(check->rule);
	const char *example = format && check->walk->checks_formats
				      ? schema_format_example(check->walk, format, check->value)
				      : NULL;
	char *demand = example ? xformat("must have the format %%s, as in %s", example) : NULL;

	if (demand)
		report(check->walk, demand, check->rule, check->value);
	free(demand);
	return !example;
}

static bool has_unique_items(const struct check *check)
{
	if (!json_is_true(check->rule))
		return true;
	json_t *items = normalise(check->walk, check->value);
	json_t *seen = json_object();
	json_t *item;
	size_t index;

	json_array_foreach (items, index, item) {
		char *text = json_dumps(item, JSON_ENCODE_ANY | JSON_SORT_KEYS | JSON_COMPACT);
		json_object_set_new(seen, text, json_null());
		free(text);
	}
	bool unique = json_object_size(seen) == json_array_size(items);
	json_decref(seen);
	json_decref(items);
	return unique;
}

static bool contains_enough(const struct check *check)
{
	json_int_t count = 0;

	for (size_t i = 0; i < json_array_size(check->value); i++)
		count += schema_accepts(check->walk, check->rule, json_array_get(check->value, i));
	return !is_schema(check->rule) ||
	       (count >= json_get_integer(check->schema, "minContains", 1) &&
		count <= json_get_integer(check->schema, "maxContains", count));
}

static bool has_members(const struct check *check)
{
	struct schema_walk *walk = check->walk;
	bool valid = true;

	for (size_t i = 0; i < json_array_size(check->rule) && schema_spend(walk, COPY_COST); i++) {
		const char *key = json_string_value(json_array_get(check->rule, i));
		if (!key || json_object_get(check->value, key))
			continue;
		size_t len = descend(walk, key, 0);
		valid = report(walk, "is required, but missing from what was received: %s",
			       check->value, NULL);
		buf_set_len(&walk->path, len);
	}
	return valid;
}

static bool has_dependents(const struct check *check)
{
	struct check inner = *check;
	const char *key;
	json_t *needed;
	bool valid = true;

	json_object_foreach ((json_t *)check->rule, key, needed) {
		inner.rule = needed;
		if (json_object_get(check->value, key))
			valid &= json_is_array(needed)
					 ? has_members(&inner)
					 : schema_validate(check->walk, needed, check->value);
	}
	return valid;
}

static bool has_valid_names(const struct check *check)
{
	const char *key;
	json_t *member;
	bool valid = true;

	json_object_foreach ((json_t *)check->value, key, member) {
		json_t *name = json_text(span_of(key));
		valid &= schema_accepts(check->walk, check->rule, name);
		json_decref(name);
	}
	return valid;
}

static size_t count_fitting(const struct check *check, size_t enough)
{
	size_t count = 0;

	for (size_t i = 0; i < json_array_size(check->rule) && count < enough; i++)
		count += schema_accepts(check->walk, json_array_get(check->rule, i), check->value);
	return count;
}

/* Whether the value has the branch's type, and the constants that tell it from other branches. */
static bool is_meant_for(struct schema_walk *walk, const json_t *branch, const json_t *value)
{
	const json_t *target = schema_ref(walk, branch);
	const char *key;
	json_t *member;

	branch = target ? target : branch;
	json_object_foreach ((json_t *)value, key, member) {
		const json_t *tag = json_object_get(schema_of_property(branch, key), "const");

		if (tag && !equal(walk, tag, member))
			return false;
	}
	return schema_type_fits(json_object_get(branch, "type"), value);
}

/* If the value was plainly meant for one branch, that branch's faults say most. */
static bool fits_union(const struct check *check)
{
	bool is_exclusive = !strcmp(check->keyword->name, "oneOf");
	size_t fitting = count_fitting(check, is_exclusive ? 2 : 1), meant_count = 0, index;
	const json_t *branch, *meant = NULL;

	if (!json_array_size(check->rule) || fitting == 1)
		return true;
	if (!check->walk->problems)
		return false;
	json_array_foreach (check->rule, index, branch) {
		if (!fitting && is_meant_for(check->walk, branch, check->value)) {
			meant = branch;
			meant_count++;
		}
	}
	if (meant_count == 1)
		return schema_validate(check->walk, meant, check->value);
	return report(check->walk,
		      is_exclusive ? "must fit exactly one of %s" : "must fit one of %s",
		      check->rule, check->value);
}

static bool fits_all(const struct check *check)
{
	bool valid = true;

	for (size_t i = 0; i < json_array_size(check->rule); i++)
		valid &= schema_validate(check->walk, json_array_get(check->rule, i), check->value);
	return valid;
}

static bool does_not_fit(const struct check *check)
{
	return !is_schema(check->rule) || !schema_accepts(check->walk, check->rule, check->value);
}

static bool fits_branch(const struct check *check)
{
	const char *branch = does_not_fit(check) ? "else" : "then";

	return schema_validate(check->walk, json_object_get(check->schema, branch), check->value);
}

#define ANY (~0U)
#define NUMBERS (1U << JSON_INTEGER | 1U << JSON_REAL)
#define STRINGS (1U << JSON_STRING)
#define ARRAYS (1U << JSON_ARRAY)
#define OBJECTS (1U << JSON_OBJECT)

static const struct keyword keywords[] = {
	{ "type", has_type, ANY, "must be of type %s", 0 },
	{ "required", has_members, OBJECTS, NULL, 0 },
	{ "const", is_constant, ANY, "must be %s", 0 },
	{ "enum", is_listed, ANY, "must be one of %s", 0 },
	{ "minimum", is_within_limit, NUMBERS, "must be at least %s", AT | ABOVE },
	{ "maximum", is_within_limit, NUMBERS, "must be at most %s", AT | BELOW },
	{ "exclusiveMinimum", is_within_limit, NUMBERS, "must be above %s", ABOVE },
	{ "exclusiveMaximum", is_within_limit, NUMBERS, "must be below %s", BELOW },
	{ "multipleOf", is_multiple, NUMBERS, "must be a multiple of %s", 0 },
	{ "minLength", is_within_limit, STRINGS, "must have %s or more characters", AT | ABOVE },
	{ "maxLength", is_within_limit, STRINGS, "must have %s or fewer characters", AT | BELOW },
	{ "pattern", matches_pattern, STRINGS, "must match the pattern %s", 0 },
	{ "format", has_format, STRINGS | NUMBERS, NULL, 0 },
	{ "minItems", is_within_limit, ARRAYS, "must have %s or more items", AT | ABOVE },
	{ "maxItems", is_within_limit, ARRAYS, "must have %s or fewer items", AT | BELOW },
	{ "uniqueItems", has_unique_items, ARRAYS, "must not repeat an item", 0 },
	{ "contains", contains_enough, ARRAYS, "has too few or too many items that fit %s", 0 },
	{ "minProperties", is_within_limit, OBJECTS, "must have %s or more fields", AT | ABOVE },
	{ "maxProperties", is_within_limit, OBJECTS, "must have %s or fewer fields", AT | BELOW },
	{ "propertyNames", has_valid_names, OBJECTS, "must have field names that fit %s", 0 },
	{ "dependentRequired", has_dependents, OBJECTS, NULL, 0 },
	{ "dependentSchemas", has_dependents, OBJECTS, NULL, 0 },
	{ "dependencies", has_dependents, OBJECTS, NULL, 0 },
	{ "allOf", fits_all, ANY, NULL, 0 },
	{ "anyOf", fits_union, ANY, NULL, 0 },
	{ "oneOf", fits_union, ANY, NULL, 0 },
	{ "not", does_not_fit, ANY, "must not fit %s", 0 },
	{ "if", fits_branch, ANY, NULL, 0 },
};

static bool validate_member(struct schema_walk *walk, const json_t *schema, const char *key,
			    const json_t *member)
{
	const json_t *rule = schema_of_property(schema, key);
	json_t *patterns = json_object_get(schema, "patternProperties");
	bool valid = validate_child(walk, rule, member, key, 0);
	bool known = rule != NULL;
	const char *pattern;

	json_object_foreach (patterns, pattern, rule) {
		if (schema_pattern_matches(walk, pattern, span_of(key), false)) {
			valid &= validate_child(walk, rule, member, key, 0);
			known = true;
		}
	}
	rule = json_object_get(schema, "additionalProperties");
	return known ? valid : validate_child(walk, rule, member, key, 0);
}

static bool validate_keywords(struct schema_walk *walk, const json_t *schema, const json_t *value)
{
	bool valid = true;
	const char *key;
	json_t *member;
	size_t index;

	for (size_t i = 0; i < COUNT_OF(keywords) && (valid || walk->problems); i++) {
		const struct keyword *keyword = &keywords[i];
		if (!(keyword->types & 1U << json_typeof(value)))
			continue;
		const json_t *rule = json_object_get(schema, keyword->name);
		if (rule && !keyword->holds(&(struct check){ walk, schema, rule, value, keyword }))
			valid = keyword->demand && report(walk, keyword->demand, rule, value);
	}
	json_array_foreach (value, index, member)
		if (valid || walk->problems)
			valid &= validate_child(walk, schema_of_item(schema, index), member, NULL,
						index);
	json_object_foreach ((json_t *)value, key, member)
		if (valid || walk->problems)
			valid &= validate_member(walk, schema, key, member);
	return valid;
}

bool schema_validate(struct schema_walk *walk, const json_t *schema, const json_t *value)
{
	if (!schema_spend(walk, 2))
		return false;
	if (!json_is_object(schema))
		return !json_is_false(schema) || report(walk, "is not allowed", NULL, value);
	if (json_is_null(value) && json_get_flag(schema, "nullable"))
		return true;
	if (!schema_enter(walk))
		return false;
	const json_t *target = schema_ref(walk, schema);
	bool valid = schema_validate(walk, target, value);
	if (!target || !walk->ref_hides_siblings)
		valid &= validate_keywords(walk, schema, value);
	walk->depth--;
	return valid && !walk->gave_up;
}

bool schema_accepts(struct schema_walk *walk, const json_t *schema, const json_t *value)
{
	struct buf *problems = walk->problems;

	walk->problems = NULL;
	bool valid = schema_validate(walk, schema, value);
	walk->problems = problems;
	return valid;
}
