#include "net/http_bundle.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <stdlib.h>

#include "base/file.h"

#define BEGINNING "-----BEGIN CERTIFICATE-----"

/* Enters a DER element, or passes over it. Returns its tag, or -1. */
static int step(const unsigned char **at, const unsigned char *end, bool enter)
{
	long len;
	int tag, class;

	if (ASN1_get_object(at, &len, &tag, &class, end - *at) & 0x80)
		return -1;
	*at += enter ? 0 : len;
	return tag;
}

/* A certificate's subject, without the decoding of its key that makes parsing slow. */
static X509_NAME *read_subject(const unsigned char *at, long len)
{
	const unsigned char *end = at + len;

	step(&at, end, true);
	step(&at, end, true);
	/* The version if there is one, the serial number, the algorithm, the issuer, the dates. */
	for (int left = step(&at, end, false) == V_ASN1_INTEGER ? 3 : 4; left; left--)
		step(&at, end, false);
	return d2i_X509_NAME(NULL, &at, end - at);
}

static bool is_named(const X509_NAME *subject, STACK_OF(X509) * chain)
{
	for (int i = 0; i < sk_X509_num(chain); i++)
		if (!X509_NAME_cmp(subject, X509_get_issuer_name(sk_X509_value(chain, i))) ||
		    !X509_NAME_cmp(subject, X509_get_subject_name(sk_X509_value(chain, i))))
			return true;
	return false;
}

void http_bundle_trust_named(X509_STORE *store, struct span bundle, STACK_OF(X509) * chain)
{
	BIO *text = BIO_new_mem_buf(bundle.data, (int)bundle.len);
	char *kind, *headers;
	unsigned char *der;
	long len;

	while (text && PEM_read_bio(text, &kind, &headers, &der, &len)) {
		const unsigned char *at = der;
		bool is_certificate =
			!*headers &&
			is_one_of(kind, "CERTIFICATE|X509 CERTIFICATE|TRUSTED CERTIFICATE");
		X509_NAME *subject = is_certificate ? read_subject(der, len) : NULL;
		X509 *authority =
			subject && is_named(subject, chain) ? d2i_X509_AUX(NULL, &at, len) : NULL;

		if (authority)
			X509_STORE_add_cert(store, authority);
		X509_free(authority);
		X509_NAME_free(subject);
		OPENSSL_free(kind);
		OPENSSL_free(headers);
		OPENSSL_free(der);
	}
	BIO_free(text);
}

/* libcurl ends a chain at the first certificate that is trusted, so none above that is needed. */
static int verify(X509_STORE_CTX *check, void *bundle)
{
	ERR_set_mark();
	http_bundle_trust_named(X509_STORE_CTX_get0_store(check), buf_span(bundle),
				X509_STORE_CTX_get0_untrusted(check));
	ERR_pop_to_mark();
	return X509_verify_cert(check) > 0;
}

static CURLcode set_verifier(CURL *easy, void *context, void *bundle)
{
	(void)easy;
	SSL_CTX_set_cert_verify_callback(context, verify, bundle);
	return CURLE_OK;
}

void http_bundle_use(CURL *easy, const char *path)
{
	static struct buf bundle;
	const char *library = curl_version_info(CURLVERSION_NOW)->ssl_version;

	if (!library || !span_starts_with(span_of(library), "OpenSSL/") ||
	    strtol(library + strlen("OpenSSL/"), NULL, 10) != (long)(OpenSSL_version_num() >> 28))
		return;
	if (!bundle.len && file_read(path, &bundle, FILE_SIZE_MAX) < 0)
		buf_release(&bundle);
	/* Given no authority at all, libcurl might fall back on OpenSSL's. So it gets the file up
	 * to the end of the first certificate. */
	const char *text = buf_text(&bundle);
	const char *first = span_starts_with(buf_span(&bundle), BEGINNING)
				    ? text
				    : strstr(text, "\n" BEGINNING);
	const char *next = first ? strstr(first + 1, "\n-----BEGIN ") : NULL;
	if (!next)
		return;
	struct curl_blob blob = { bundle.data, (size_t)(next + 1 - text), CURL_BLOB_NOCOPY };
	if (curl_easy_setopt(easy, CURLOPT_SSL_CTX_FUNCTION, set_verifier) == CURLE_OK &&
	    curl_easy_setopt(easy, CURLOPT_SSL_CTX_DATA, &bundle) == CURLE_OK &&
	    curl_easy_setopt(easy, CURLOPT_CAINFO_BLOB, &blob) == CURLE_OK)
		curl_easy_setopt(easy, CURLOPT_CAINFO, NULL);
}
