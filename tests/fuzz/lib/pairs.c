/* Whatever is read from a list of pairs reads the same after it is written again. */
#include <assert.h>
#include <stdint.h>

#include "base/pairs.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span rest = { (const char *)data, size }, value;
	struct buf again = { 0 };

	for (const char *key; pairs_next(&rest, &key, &value); buf_clear(&again)) {
		pairs_add(&again, key, value);
		assert(span_equal(pairs_get(buf_span(&again), key), value));
	}
	buf_release(&again);
	return 0;
}
