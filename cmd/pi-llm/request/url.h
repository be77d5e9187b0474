/* Base URLs as people give them. Each result is the caller's to free. */
#ifndef PI_LLM_URL_H
#define PI_LLM_URL_H

#include "base/buf.h"

/* url without trailing slashes or an endpoint's path. If it names only a host, or the start of
 * default_path (optional), it gets the rest of that. */
char *url_base(const char *url, const char *default_path);
/* Puts path, which may have a query, after the base's path and before the base's query. A version
 * such as /v1 that ends the one and starts the other is written once. */
char *url_join(const char *base, const char *path);
/* For showing: a user name and password, and the value of a parameter whose name ends in "key"
 * or "token", become ***. *secrets (optional) gets each password and value, with its NUL. */
char *url_without_secrets(const char *url, struct buf *secrets);

#endif
