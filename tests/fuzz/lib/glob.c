/* The input is a glob on one line, then a path. */
#include <stdint.h>
#include <stdlib.h>

#include "base/glob.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span path = { (const char *)data, size };
	struct span line;

	if (!span_next_line(&path, &line))
		return 0;
	char *glob = span_copy(line);
	struct glob *pattern = glob_compile(glob, size % 2);
	if (pattern)
		glob_matches(pattern, path);
	glob_free(pattern);
	free(glob);
	return 0;
}
