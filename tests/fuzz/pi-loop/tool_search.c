/* The input is a query, a newline, and a JSON array of tools' definitions. */
#include <stdlib.h>

#include "tools/ranking.h"

enum { MOST = 5 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span rest = { (const char *)data, size }, line;

	if (!span_next_line(&rest, &line))
		return 0;
	char *query = span_copy(line);
	json_t *definitions = json_parse(rest, NULL),
	       *best = ranking_best(definitions, query, MOST);

	if (json_array_size(best) > MOST || json_array_size(best) > json_array_size(definitions))
		abort();
	json_decref(best);
	json_decref(definitions);
	free(query);
	return 0;
}
