/* Error bodies, and the arguments of a tool call. */
#include "stream/arguments.h"
#include "tests/unit/pi-llm/properties.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span text = { (const char *)data, size };
	struct buf arguments = { 0 }, error = { 0 };
	struct failure failure = { 0 };

	failure_read(&failure, size % 2 ? 429 : 0, text);
	require(failure.kind && failure.retry_after_ms >= 0, "not classified", text);

	buf_add(&arguments, text);
	bool settled = arguments_settle(&arguments, &error);
	json_t *given = scan_is_valid_within(text, 16) ? json_parse(text, NULL) : NULL;
	json_t *kept = json_parse(buf_span(&arguments), NULL);
	require(json_is_object(kept) && settled == !error.len, "not an object", text);
	require(!json_is_object(given) || json_equal(given, kept), "valid arguments changed", text);
	json_decref(given);
	json_decref(kept);
	buf_release(&failure.message);
	buf_release(&arguments);
	buf_release(&error);
	return 0;
}
