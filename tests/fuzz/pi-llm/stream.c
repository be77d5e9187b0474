/* The four decoders. The first byte chooses one; the rest is its stream. */
#include "tests/unit/pi-llm/properties.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;
	struct model *model = some_model(data[0] % WIRE_COUNT);
	check_stream(model, (struct span){ (const char *)data + 1, size - 1 });
	model_free(model);
	return 0;
}
