#include "schema/schema.h"

#include "schema/walk.h"

static void explain(const json_t *schema, const json_t *value, struct buf *error)
{
	struct schema_walk walk;

	schema_walk_start(&walk, schema, value);
	walk.problems = error;
	buf_add_text(error, "Invalid arguments:");
	schema_validate(&walk, schema, value);
	if (!walk.problem_count)
		buf_add_text(error,
			     "\n- arguments: too costly to check, because of deep nesting, a "
			     "schema that refers to itself or a pattern that backtracks");
	schema_walk_release(&walk);
}

json_t *schema_check_arguments(const json_t *schema, const json_t *arguments, struct buf *error)
{
	json_t *value = arguments ? json_incref((json_t *)arguments) : json_object();
	struct schema_walk walk;

	if (!json_is_object(value)) {
		json_t *any_object = json_pack("{s:s}", "type", "object");
		explain(any_object, value, error);
		json_decref(any_object);
		json_decref(value);
		return NULL;
	}
	schema_walk_start(&walk, schema, value);
	bool valid = schema_accepts(&walk, schema, value);
	if (!valid) {
		json_t *coerced = schema_coerce_new(&walk, schema, json_incref(value));
		bool usable = json_is_object(coerced) && !walk.gave_up;

		valid = usable && schema_accepts(&walk, schema, coerced);
		json_decref(usable ? value : coerced);
		value = usable ? coerced : value;
	}
	schema_walk_release(&walk);
	if (valid)
		return value;
	explain(schema, value, error);
	json_decref(value);
	return NULL;
}
