/* Front matter is refused with a reason, or read; either way the body is a part of the file. */
#include <assert.h>
#include <stdint.h>

#include "front_matter.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct span text = { (const char *)data, size };
	struct buf error = { 0 };
	struct span body;
	json_t *head = front_matter_parse(text, &body, &error);

	assert(!head == (error.len > 0));
	assert(!body.len || (body.data >= text.data && body.data + body.len <= text.data + size));
	json_decref(head);
	buf_release(&error);
	return 0;
}
