/* Whatever looks like an image becomes a block or is refused with a reason. */
#include <stdint.h>
#include <stdlib.h>

#include "message/image.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span file = { (const char *)data, size };
	struct buf error = { 0 };

	if (!image_type(file))
		return 0;
	json_t *block = image_block(file, &error);
	if (!block == !error.len)
		abort();
	json_decref(block);
	buf_release(&error);
	return 0;
}
