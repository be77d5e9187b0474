/* Whatever looks like an image has a size above zero, or is refused. */
#include <stdint.h>
#include <stdlib.h>

#include "measure.h"
#include "message/image.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span file = { (const char *)data, size };
	struct size found;

	if (image_type(file))
		measure_orientation(file);
	if (image_type(file) && measure(file, &found) && (found.width <= 0 || found.height <= 0))
		abort();
	return 0;
}
