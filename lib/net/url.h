/* URLs, taken apart by libcurl. Each string is the caller's to free, and NULL for a bad URL. */
#ifndef PI_URL_H
#define PI_URL_H

#include "base/list.h"
#include "json/json.h"

/* As in "https://example.com:8443": in lower case, and without the scheme's default port. */
char *url_origin(const char *url);
/* NULL too if the URL names none. */
char *url_port(const char *url);
char *url_with_port(const char *url, const char *port);
/* Without trailing slashes, so "" for the root. */
char *url_path(const char *url);
/* Where `reference`, which may be relative, leads from `base`. */
char *url_resolve(const char *base, const char *reference);

/* These three never return NULL. */

/* A base URL as people give it, without trailing slashes or an endpoint's path. If it names only a
 * host, or the start of default_path (optional), it gets the rest of that. */
char *url_base(const char *given, const char *default_path);
/* Puts path, which may have a query, after the base's path and before the base's query. A version
 * such as /v1 that ends the one and starts the other is written once. */
char *url_join(const char *base, const char *path);
/* For showing: a user name and password, and the value of a parameter whose name ends in "key"
 * or "token", become ***. *secrets (optional) gets, and owns, each password and value. */
char *url_without_secrets(const char *url, struct list *secrets);

/* Whether url starts with http:// or https://. */
bool http_url_is_valid(const char *url);
/* Whether its host is the domain, or a name below that. */
bool url_is_in_domain(const char *url, const char *domain);
bool url_is_loopback(const char *url);
bool url_has_same_origin(const char *url, const char *other);
/* Whether a secret may go there: it is HTTPS, or HTTP to this machine. */
bool url_is_confidential(const char *url);

/* Appends text, percent-encoded. */
void url_add_encoded(struct buf *out, const char *text);
void url_add_encoded_but(struct buf *out, const char *text, char spared);
/* Appends the string members of `fields` as "a=1&b=2". */
void url_add_form(struct buf *out, json_t *fields);
/* The same as the query of url, after any that it has. Steals fields. */
char *url_with_query_new(const char *url, json_t *fields);
/* A new object of the parameters after the "?" of any text. */
json_t *url_parse_query(struct span url);

#endif
