/* The input is a bundle, and again the DER of a bundle's only entry. For a chain of all the
 * certificates that OpenSSL reads there, we must trust no other. */
#include <assert.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <stdint.h>

#include "net/http_bundle.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool has(STACK_OF(X509) * certificates, const X509 *wanted)
{
	for (int i = 0; i < sk_X509_num(certificates); i++)
		if (!X509_cmp(sk_X509_value(certificates, i), wanted))
			return true;
	return false;
}

static void compare(struct span bundle)
{
	BIO *text = BIO_new_mem_buf(bundle.data, (int)bundle.len);
	STACK_OF(X509_INFO) *entries = PEM_X509_INFO_read_bio(text, NULL, NULL, (char[]){ "" });
	STACK_OF(X509) *theirs = sk_X509_new_null();
	X509_STORE *store = X509_STORE_new();

	for (int i = 0; i < sk_X509_INFO_num(entries); i++)
		if (sk_X509_INFO_value(entries, i)->x509)
			sk_X509_push(theirs, sk_X509_INFO_value(entries, i)->x509);
	http_bundle_trust_named(store, bundle, theirs);
	STACK_OF(X509) *ours = X509_STORE_get1_all_certs(store);

	for (int i = 0; i < sk_X509_num(ours); i++)
		assert(has(theirs, sk_X509_value(ours, i)));
	sk_X509_pop_free(ours, X509_free);
	X509_STORE_free(store);
	sk_X509_free(theirs);
	sk_X509_INFO_pop_free(entries, X509_INFO_free);
	BIO_free(text);
	ERR_clear_error();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	BIO *wrapped = BIO_new(BIO_s_mem());
	char *text;

	if (size && PEM_write_bio(wrapped, "CERTIFICATE", "", data, (long)size) > 0) {
		long len = BIO_get_mem_data(wrapped, &text);

		compare((struct span){ text, (size_t)len });
		compare((struct span){ (const char *)data, size });
	}
	BIO_free(wrapped);
	return 0;
}
