/* AWS's Signature Version 4, for a POST to Bedrock. libcurl's signer does not encode the path a
 * second time, as AWS does, and so fails for a model id that holds a colon. */
#ifndef PI_LLM_SIGV4_H
#define PI_LLM_SIGV4_H

#include "auth/credentials.h"

/* `keys` has "AccessKeyId", "SecretAccessKey" and perhaps "SessionToken". Returns false if the URL
 * does not parse. */
bool sigv4_sign(struct credentials *credentials, const struct http_request *request,
		const json_t *keys, const char *region);

#endif
