/* A listing that can be read is written and read again unchanged. */
#include <assert.h>
#include <stdint.h>
#include <stdlib.h>

#include "listing.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool rewrite(struct span text, struct buf *out)
{
	struct listing listing = { 0 };
	bool is_whole = listing_read(&listing, text);

	for (size_t at = 0; at < listing.count; at++)
		assert(listing_find(&listing, listing.items[listing.count - 1 - at].path));
	listing_write(&listing, out);
	free(listing.items);
	json_decref(listing.by_path);
	return is_whole;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct buf once = { 0 }, twice = { 0 };

	rewrite((struct span){ (const char *)data, size }, &once);
	bool is_whole = rewrite(buf_span(&once), &twice);

	assert(is_whole && span_equal(buf_span(&once), buf_span(&twice)));
	buf_release(&once);
	buf_release(&twice);
	return 0;
}
