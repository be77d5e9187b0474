/* The input is a template, a NUL and its arguments. Without a $, a template stays as it is. */
#include <assert.h>
#include <stdint.h>
#include <stdlib.h>

#include "template.h"

enum { LIMIT = 1 << 16 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct span input = { (const char *)data, size };
	char *body = span_copy(input);
	size_t len = strlen(body);
	struct buf out = { 0 };

	template_expand(&out, body, span_from(input, len + (len < size)), LIMIT);
	assert(out.len <= LIMIT + size);
	assert(len > LIMIT || strchr(body, '$') || !strcmp(buf_text(&out), body));
	buf_release(&out);
	free(body);
	return 0;
}
