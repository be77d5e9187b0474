/* Which certificate authorities a transfer trusts. */
#ifndef PI_HTTP_TRUST_H
#define PI_HTTP_TRUST_H

#include <curl/curl.h>
#include <stdbool.h>

/* Those of $CURL_CA_BUNDLE, $SSL_CERT_FILE and $SSL_CERT_DIR, or else the system's.
 * Only for a `secure` URL is it worth finding the quickest way to read those. */
void http_trust_configure(CURL *easy, bool secure);

#endif
