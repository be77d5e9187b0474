/* Any text as the result of a command, and its two halves as the output at two times. */
#include <assert.h>
#include <stdint.h>

#include "cmd/pi-rpc/bash_output.h"
#include "message.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span text = { (const char *)data, size };
	struct span first = { text.data, size / 2 }, second = span_from(text, first.len);
	struct buf error = { 0 };

	for (int failed = 0; failed <= 1; failed++) {
		json_t *result = json_pack("{so sb}", "content", message_text_content(text),
					   "isError", failed);
		json_t *outcome = bash_output_of_result(result, &error);

		assert(!outcome != !error.len);
		json_decref(outcome);
		json_decref(result);
	}
	assert(span_equal(bash_output_news(first, text), second));
	assert(bash_output_news(first, second).len <= second.len);
	buf_release(&error);
	return 0;
}
