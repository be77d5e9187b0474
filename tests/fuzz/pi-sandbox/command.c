/* The input is a stage's shell command. None of its words is empty. */
#include <assert.h>
#include <stdint.h>
#include <stdlib.h>

#include "scripts.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *command = span_copy((struct span){ (const char *)data, size });
	struct list variables = { 0 }, words = { 0 };

	scripts_split(command, size < 256, &variables, &words);
	for (size_t i = 0; i < words.count; i++)
		assert(*words.items[i]);
	list_release_with_items(&variables);
	list_release_with_items(&words);
	free(command);
	return 0;
}
