/* URLs, taken apart by libcurl. Each string is the caller's to free, and NULL for a bad URL. */
#ifndef PI_URL_H
#define PI_URL_H

#include "json/json.h"

/* As in "https://example.com:8443": in lower case, and without the scheme's default port. */
char *url_origin(const char *url);
/* Without trailing slashes, so "" for the root. */
char *url_path(const char *url);
/* Where `reference`, which may be relative, leads from `base`. */
char *url_resolve(const char *base, const char *reference);
bool url_has_same_origin(const char *url, const char *other);
/* Whether a secret may go there: it is HTTPS, or HTTP to this machine. */
bool url_is_confidential(const char *url);

/* Appends text, percent-encoded. */
void url_add_encoded(struct buf *out, const char *text);
/* Appends the string members of `fields` as "a=1&b=2". */
void url_add_form(struct buf *out, json_t *fields);
/* The same as the query of url, after any that it has. Steals fields. */
char *url_with_query_new(const char *url, json_t *fields);
/* A new object of the parameters after the "?" of any text. */
json_t *url_parse_query(struct span url);

#endif
