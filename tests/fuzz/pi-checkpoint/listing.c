/* A listing that can be read is written and read again unchanged. */
#include <assert.h>
#include <stdint.h>

#include "listing.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool rewrite(const struct buf *text, struct buf *out)
{
	struct listing listing = { 0 };
	bool is_whole = listing_read(&listing, text);

	for (size_t at = 0; at < listing.count; at++)
		assert(listing_find(&listing, listing.items[listing.count - 1 - at].path));
	listing_write(&listing, out);
	listing_release(&listing);
	return is_whole;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct buf text = { 0 }, once = { 0 }, twice = { 0 };

	buf_add(&text, (struct span){ (const char *)data, size });
	rewrite(&text, &once);
	bool is_whole = rewrite(&once, &twice);

	assert(is_whole && span_equal(buf_span(&once), buf_span(&twice)));
	buf_release(&text);
	buf_release(&once);
	buf_release(&twice);
	return 0;
}
