/* History repair and the four encoders. The first byte chooses a model; the rest is a request. */
#include "tests/unit/pi-llm/properties.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span text = { (const char *)data + !!size, size - !!size };
	struct buf body = { 0 };

	text = span_trim(text);
	if (!scan_is_valid_within(text, 16) || memchr(text.data, '\n', text.len))
		return 0;
	struct model *model = some_model(data[0]);
	check_request(model, text, &body);
	buf_release(&body);
	model_free(model);
	return 0;
}
