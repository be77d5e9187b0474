/* For SHA256_Init(), which unlike SHA256() does not first start all of OpenSSL: that would add
 * half to the start of a program that only looks for a stored token. */
#define OPENSSL_SUPPRESS_DEPRECATED

#include "oauth/oauth.h"

#include <openssl/ec.h>
#include <openssl/pem.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/base64.h"
#include "base/platform.h"
#include "base/utf8.h"
#include "net/http.h"
#include "net/url.h"

enum {
	TIMEOUT_MS = 30000,
	REDIRECTS_MAX = 5,
	QUOTATION_MAX = 300,
	P256_SIZE = 32,
	SIGNATURE_MAX = 2048
};

static char *encoded(const void *bytes, size_t len)
{
	struct buf text = { 0 };

	base64_encode_for_url(&text, (struct span){ bytes, len });
	return buf_detach(&text);
}

char *oauth_random(void)
{
	char bytes[32];

	platform_random(bytes, sizeof(bytes));
	return encoded(bytes, sizeof(bytes));
}

char *oauth_challenge(const char *verifier)
{
	unsigned char digest[SHA256_DIGEST_LENGTH];
	SHA256_CTX context;

	SHA256_Init(&context);
	SHA256_Update(&context, verifier, strlen(verifier));
	SHA256_Final(digest, &context);
	return encoded(digest, sizeof(digest));
}

static void add_jwt_part_new(struct buf *jwt, json_t *part)
{
	struct buf text = { 0 };

	json_add_new(&text, part);
	base64_encode_for_url(jwt, buf_span(&text));
	buf_release(&text);
}

/* OpenSSL gives an ECDSA signature in DER; a JWT has its two numbers side by side. */
static size_t flatten_ecdsa(unsigned char *signature, size_t len)
{
	ECDSA_SIG *parsed = d2i_ECDSA_SIG(NULL, &(const unsigned char *){ signature }, (long)len);
	bool fits = parsed && BN_bn2binpad(ECDSA_SIG_get0_r(parsed), signature, P256_SIZE) > 0 &&
		    BN_bn2binpad(ECDSA_SIG_get0_s(parsed), signature + P256_SIZE, P256_SIZE) > 0;

	ECDSA_SIG_free(parsed);
	return fits ? 2 * P256_SIZE : 0;
}

char *oauth_sign_jwt_new(json_t *claims, const char *pem, const char *key_id)
{
	BIO *text = BIO_new_mem_buf(pem, -1);
	EVP_PKEY *key = PEM_read_bio_PrivateKey(text, NULL, NULL, (char[]){ "" });
	EVP_MD_CTX *signer = EVP_MD_CTX_new();
	bool is_rsa = key && EVP_PKEY_base_id(key) == EVP_PKEY_RSA;
	unsigned char signature[SIGNATURE_MAX];
	size_t len = sizeof(signature);
	struct buf jwt = { 0 };

	add_jwt_part_new(&jwt, json_pack("{ss ss ss*}", "alg", is_rsa ? "RS256" : "ES256", "typ",
					 "JWT", "kid", key_id));
	buf_add_char(&jwt, '.');
	add_jwt_part_new(&jwt, claims);
	if (key && EVP_DigestSignInit(signer, NULL, EVP_sha256(), NULL, key) == 1 &&
	    EVP_DigestSign(signer, signature, &len, (unsigned char *)jwt.data, jwt.len) == 1 &&
	    (is_rsa || (len = flatten_ecdsa(signature, len)))) {
		buf_add_char(&jwt, '.');
		base64_encode_for_url(&jwt, (struct span){ (char *)signature, len });
	} else {
		buf_release(&jwt);
	}
	EVP_MD_CTX_free(signer);
	EVP_PKEY_free(key);
	BIO_free(text);
	return jwt.data;
}

static void add_basic_header(struct buf *header, const struct oauth_request *request)
{
	struct buf pair = { 0 };

	url_add_encoded(&pair, request->user);
	buf_add_char(&pair, ':');
	url_add_encoded(&pair, request->password);
	buf_add_text(header, "Authorization: Basic ");
	base64_encode(header, buf_span(&pair));
	buf_release(&pair);
}

/* Returns the transfer once it is done. */
static struct http_transfer *fetch(const struct oauth_request *request)
{
	struct http_request http = { .url = request->url,
				     .connect_timeout_ms = TIMEOUT_MS,
				     .idle_timeout_ms = TIMEOUT_MS };
	struct buf body = { 0 }, basic = { 0 };

	list_add(&http.headers, "Accept: application/json");
	if (request->as_json) {
		list_add(&http.headers, "Content-Type: application/json");
		json_add(&body, request->fields);
	} else {
		url_add_form(&body, request->fields);
	}
	if (request->password) {
		add_basic_header(&basic, request);
		list_add(&http.headers, basic.data);
	}
	http.body[0] = buf_span(&body);
	struct http_transfer *transfer = http_start(&http);
	while (!transfer->done)
		reactor_wait(http_deadline());
	list_release(&http.headers);
	buf_release(&body);
	buf_release(&basic);
	return transfer;
}

bool oauth_quotes_secret(const char *text, const char *secret)
{
	char start[13];

	snprintf(start, sizeof(start), "%s", secret ? secret : "");
	return *start && strstr(text, start);
}

static void add_unless_secret(struct buf *error, const char *text,
			      const struct oauth_request *request)
{
	static const char *const secret_fields[] = { "refresh_token", "client_secret",
						     "code",          "code_verifier",
						     "assertion",     "client_assertion",
						     "subject_token" };

	if (!*text || oauth_quotes_secret(text, request->password))
		return;
	for (size_t i = 0; i < COUNT_OF(secret_fields); i++)
		if (oauth_quotes_secret(text,
					json_get_string(request->fields, secret_fields[i], NULL)))
			return;
	buf_add_text(error, ": ");
	utf8_add_printable(error, utf8_head(span_of(text), QUOTATION_MAX));
}

static void explain(struct oauth_request *request, const struct http_transfer *transfer,
		    const json_t *answer, struct buf *error)
{
	const char *code = json_get_string(answer, "error", "");
	const char *message = json_get_string(json_object_get(answer, "error"), "message", "");
	char *origin = url_origin(request->url);

	request->transient = http_is_transient(transfer);
	snprintf(request->refusal, sizeof(request->refusal), "%s", code);
	if (transfer->failure)
		buf_printf(error, "%s could not be reached: %s", origin, transfer->error);
	else if (http_status_is_ok(transfer) && !*code)
		buf_printf(error, "%s did not answer with a JSON object", origin);
	else
		buf_printf(error, "%s answered with HTTP status %d", origin, transfer->status);
	add_unless_secret(error, code, request);
	add_unless_secret(error, json_get_string(answer, "error_description", message), request);
	free(origin);
}

/* A document may have moved within its origin. A form holds secrets, and is never sent on. */
static struct http_transfer *fetch_where_it_is(struct oauth_request request, int redirects_left)
{
	struct http_transfer *transfer = fetch(&request);
	char *location = span_copy(http_header(transfer, "Location"));
	char *url = transfer->status / 100 == 3 && *location ? url_resolve(request.url, location)
							     : NULL;

	if (url && !request.fields && redirects_left && url_has_same_origin(url, request.url)) {
		http_free(transfer);
		request.url = url;
		transfer = fetch_where_it_is(request, redirects_left - 1);
	}
	free(url);
	free(location);
	return transfer;
}

json_t *oauth_ask(struct oauth_request *request, struct buf *error)
{
	if (!url_is_confidential(request->url)) {
		buf_add_text(error, "signing in needs an https:// address, or one on this machine");
		return NULL;
	}
	struct http_transfer *transfer = fetch_where_it_is(*request, REDIRECTS_MAX);
	json_t *answer = json_parse(buf_span(&transfer->body), NULL);

	/* Some servers refuse with status 200. */
	if (!http_status_is_ok(transfer) || !json_is_object(answer) ||
	    json_get_string(answer, "error", NULL)) {
		explain(request, transfer, answer, error);
		json_decref(answer);
		answer = NULL;
	}
	http_free(transfer);
	return answer;
}
