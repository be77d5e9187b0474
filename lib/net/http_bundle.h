/* A file of certificate authorities, of which only those that a server's chain names are parsed:
 * parsing them all takes OpenSSL longer than the rest of a start. OpenSSL still does the checking,
 * and trusts nothing that it would not have. */
#ifndef PI_HTTP_BUNDLE_H
#define PI_HTTP_BUNDLE_H

#include <curl/curl.h>
#include <openssl/x509.h>

#include "base/buf.h"

/* For a transfer whose CURLOPT_CAINFO is this path. It changes nothing if the file can't be read,
 * or libcurl uses another TLS library than we do. A process has one bundle. */
void http_bundle_use(CURL *easy, const char *path);
/* Adds to the store each certificate of the bundle whose subject one in the chain names. */
void http_bundle_trust_named(X509_STORE *store, struct span bundle, STACK_OF(X509) * chain);

#endif
