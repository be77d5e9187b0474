/* The input is a path, a NUL and an ignore file. A last line that names everything decides. */
#include <assert.h>
#include <stdint.h>
#include <stdlib.h>

#include "pattern.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct span input = { (const char *)data, size };
	char *path = span_copy(input);
	struct buf rules = { 0 };

	buf_add(&rules, span_from(input, strlen(path) + (strlen(path) < size)));
	buf_add_text(&rules, "\n!**");
	assert(!pattern_is_ignored(buf_span(&rules), path, size % 2, true));
	buf_release(&rules);
	free(path);
	return 0;
}
