/* Which certificate authorities a transfer trusts. */
#ifndef PI_HTTP_TRUST_H
#define PI_HTTP_TRUST_H

#include <curl/curl.h>

/* Those of $CURL_CA_BUNDLE, $SSL_CERT_FILE and $SSL_CERT_DIR, or else the system's. */
void http_trust_configure(CURL *easy);

#endif
