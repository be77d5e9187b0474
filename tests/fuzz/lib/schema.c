/* The input is [schema, arguments]. The original must stay as it was, a refusal must be explained,
 * and what was accepted must pass again unchanged. */
#include <stdint.h>
#include <stdlib.h>

#include "schema/schema.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	json_t *pair = json_parse((struct span){ (const char *)data, size }, NULL);
	json_t *original = json_deep_copy(pair);
	const json_t *schema = json_array_get(pair, 0);
	struct buf error = { 0 };
	json_t *checked = schema_check_arguments(schema, json_array_get(pair, 1), &error);
	json_t *again = checked ? schema_check_arguments(schema, checked, &error) : NULL;

	if (checked ? !json_equal(checked, again) : !error.len)
		abort();
	if (pair && !json_equal(pair, original))
		abort();
	json_decref(schema_check_answer(schema, json_array_get(pair, 1), &error));
	json_decref(again);
	json_decref(checked);
	json_decref(original);
	json_decref(pair);
	buf_release(&error);
	return 0;
}
