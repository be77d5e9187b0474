/* The input is the head of a request to the proxy. A host that it accepts is plain text. */
#include <assert.h>
#include <stdint.h>

#include "proxy_request.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct list patterns = { (const char *[]){ "*.a.test", "[::1]:80" }, 2 };
	struct proxy_request request;

	if (proxy_parse_request((struct span){ (const char *)data, size }, &request)) {
		const char *host = request.to.host;

		assert(*host && !host[strspn(host, "abcdefghijklmnopqrstuvwxyz0123456789-_.:")]);
		assert(request.to.port > 0 && request.to.port <= UINT16_MAX);
		assert(!proxy_allows(&patterns, host, request.to.port) || strstr(host, ".a.test") ||
		       !strcmp(host, "::1"));
		proxy_is_public(host);
	}
	buf_release(&request.head);
	return 0;
}
