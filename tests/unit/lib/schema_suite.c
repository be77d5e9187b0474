/* Runs files in the format of the JSON Schema Test Suite. Prints each wrong verdict, then a sum. */
#include <stdio.h>

#include "schema/walk.h"

static bool verdict_is_right(const json_t *schema, const json_t *test)
{
	const json_t *data = json_object_get(test, "data");
	bool expected = json_get_flag(test, "valid");
	struct buf problems = { 0 };
	struct schema_walk walk;

	schema_walk_start(&walk, schema, data);
	walk.problems = &problems;
	bool right = schema_accepts(&walk, schema, data) == expected &&
		     schema_validate(&walk, schema, data) == expected && !problems.len == expected;
	schema_walk_release(&walk);
	buf_release(&problems);
	return right;
}

int main(int argc, char **argv)
{
	int right = 0, wrong = 0;

	program_start("schema_suite", argv[0]);
	for (int i = 1; i < argc; i++) {
		struct buf error = { 0 };
		json_t *groups = json_parse_file(argv[i], &error);
		json_t *group, *test;
		size_t group_index, test_index;

		if (!groups)
			die(EXIT_ERROR, "%s", error.data);
		json_array_foreach (groups, group_index, group) {
			json_array_foreach (json_object_get(group, "tests"), test_index, test) {
				bool good =
					verdict_is_right(json_object_get(group, "schema"), test);
				if (!good)
					printf("%s: %s: %s\n", argv[i],
					       json_get_string(group, "description", ""),
					       json_get_string(test, "description", ""));
				right += good;
				wrong += !good;
			}
		}
		json_decref(groups);
	}
	printf("%d right, %d wrong\n", right, wrong);
	return wrong != 0;
}
