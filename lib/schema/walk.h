/* What the files of this folder share: one bounded walk of a value beside its schema. */
#ifndef PI_SCHEMA_WALK_H
#define PI_SCHEMA_WALK_H

#include <stdint.h>

#include "json/json.h"

#define SCHEMA_TYPES "object|array|string|number|integer|boolean|null"

struct schema_walk {
	const json_t *root;
	bool ref_hides_siblings; /* as in draft 7 and before */
	bool checks_formats;
	int64_t budget; /* work left; one unit is about the cost of reading a byte */
	int depth;
	bool gave_up; /* the budget or the depth ran out, so no verdict holds */

	struct buf path;      /* edits.0.oldText */
	struct buf *problems; /* a line each; NULL when only the verdict counts */
	size_t problem_count;
	struct schema_pattern *patterns; /* those compiled so far */
	json_t *pattern_numbers;         /* for each expression, its place among them */
};

/* Borrows root. The budget grows with the sizes of both. */
void schema_walk_start(struct schema_walk *walk, const json_t *root, const json_t *value);
void schema_walk_release(struct schema_walk *walk);
/* Both return false once the walk has given up. After a true schema_enter(), decrement depth. */
bool schema_spend(struct schema_walk *walk, size_t work);
bool schema_enter(struct schema_walk *walk);

static inline bool is_schema(const json_t *value)
{
	return json_is_object(value) || json_is_boolean(value);
}

/* Without floor(), which would have each program load libm at its start. */
static inline bool schema_is_whole(double number)
{
	return number <= -0x1p53 || number >= 0x1p53 || number == (double)(int64_t)number;
}

/* The schema that a local "$ref" in schema leads to, the one for an array's element, and the one
 * that "properties" has for a member. NULL, which accepts anything, if there is none. */
const json_t *schema_ref(struct schema_walk *walk, const json_t *schema);
const json_t *schema_of_item(const json_t *schema, size_t index);
const json_t *schema_of_property(const json_t *schema, const char *key);
/* Whether `names`, a string or an array of them, has this one. */
bool schema_names(const json_t *names, const char *name);
bool schema_types_are_known(const json_t *types);
/* Any value fits types that are absent or not known. */
bool schema_type_fits(const json_t *types, const json_t *value);

/* pattern.c. An expression that does not compile gives `fallback`. */
bool schema_pattern_matches(struct schema_walk *walk, const char *expression, struct span text,
			    bool fallback);
void schema_patterns_free(struct schema_walk *walk);

/* format.c. NULL if the value has this format, or the format is not known. Otherwise an example. */
const char *schema_format_example(struct schema_walk *walk, const char *format,
				  const json_t *value);

/* validate.c. The first adds to walk->problems, the second never does. */
bool schema_validate(struct schema_walk *walk, const json_t *schema, const json_t *value);
bool schema_accepts(struct schema_walk *walk, const json_t *schema, const json_t *value);

#endif
