/* The parts of OAuth that every flow shares. Links libcrypto. Strings are the caller's to free. */
#ifndef PI_OAUTH_H
#define PI_OAUTH_H

#include "json/json.h"

/* 43 random characters that are safe in a URL: a PKCE verifier, a state or a secret path. */
char *oauth_random(void);
/* PKCE's S256 challenge for a verifier. */
char *oauth_challenge(const char *verifier);
/* A JWT, signed by RS256 or ES256 as the private key in `pem` asks. Steals claims; key_id is
 * optional. NULL if the key is neither an RSA nor a P-256 one, or is encrypted. */
char *oauth_sign_jwt_new(json_t *claims, const char *pem, const char *key_id);
/* Whether text has the start of a secret (optional): servers repeat what they reject, cut short. */
bool oauth_quotes_secret(const char *text, const char *secret);

/* One question to an authorization server. */
struct oauth_request {
	const char *url;             /* refused unless url_is_confidential() */
	json_t *fields;              /* posted as a form; NULL for a GET */
	bool as_json;                /* post them as JSON instead */
	const char *user, *password; /* optional, for Basic authentication */

	/* After a failure: */
	bool transient;   /* the network, or a status that may pass */
	char refusal[32]; /* OAuth's "error" code, as in "invalid_grant", or "" */
};

/* Waits on the reactor, through 30 s of silence at most. Returns a 2xx response's object, or NULL
 * after appending the reason, which quotes no secret, to *error. */
json_t *oauth_ask(struct oauth_request *request, struct buf *error);

#endif
