/* Any head gives parameters, and a scope that is taken twice adds nothing the second time. */
#include <assert.h>
#include <stdint.h>

#include "oauth/account.h"
#include "oauth/bearer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	json_t *challenge = bearer_parse_challenge((struct span){ (const char *)data, size });
	struct buf scope = { 0 };

	account_widen_scope(&scope, json_get_string(challenge, "scope", NULL));
	bool widened = account_widen_scope(&scope, json_get_string(challenge, "scope", NULL));
	assert(!widened);
	buf_release(&scope);
	json_decref(challenge);
	return 0;
}
