#include "net/url.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <curl/curl.h>
#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"

bool http_url_is_valid(const char *url)
{
	return !strncasecmp(url, "http://", 7) || !strncasecmp(url, "https://", 8);
}

/* The text of one part, after another was changed; NULL if the URL is bad or lacks that part. */
static char *part_after(const char *url, CURLUPart changed, const char *value, CURLUPart part)
{
	CURLU *parsed = curl_url();
	char *text = NULL;

	if (url && http_url_is_valid(url) && !curl_url_set(parsed, CURLUPART_URL, url, 0) &&
	    !curl_url_set(parsed, changed, value, 0))
		curl_url_get(parsed, part, &text, 0);
	char *copy = text ? xstrdup(text) : NULL;
	curl_free(text);
	curl_url_cleanup(parsed);
	return copy;
}

static char *part_of(const char *url, CURLUPart part)
{
	return part_after(url, CURLUPART_FRAGMENT, NULL, part);
}

/* Replaces *url, which may be NULL, by a URL in which one part has another value or none. */
static void set_part(char **url, CURLUPart part, const char *value)
{
	char *changed = part_after(*url, part, value, CURLUPART_URL);

	free(*url);
	*url = changed;
}

char *url_origin(const char *url)
{
	char *scheme = part_of(url, CURLUPART_SCHEME), *host = part_of(url, CURLUPART_HOST);
	char *port = url_port(url), *origin = NULL;

	if (scheme && host) {
		bool is_usual = !port || !strcmp(port, strcmp(scheme, "https") ? "80" : "443");

		origin = xformat("%s://%s%s%s", scheme, lower_case(host), is_usual ? "" : ":",
				 is_usual ? "" : port);
	}
	free(scheme);
	free(host);
	free(port);
	return origin;
}

char *url_port(const char *url)
{
	return part_of(url, CURLUPART_PORT);
}

char *url_with_port(const char *url, const char *port)
{
	return part_after(url, CURLUPART_PORT, port, CURLUPART_URL);
}

char *url_path(const char *url)
{
	char *path = part_of(url, CURLUPART_PATH);

	for (size_t len = path ? strlen(path) : 0; len && path[len - 1] == '/';)
		path[--len] = '\0';
	return path;
}

char *url_resolve(const char *base, const char *reference)
{
	return part_after(base, CURLUPART_URL, reference, CURLUPART_URL);
}

char *url_base(const char *given, const char *default_path)
{
	const char *query = given + strcspn(given, "?");
	char *front = span_copy(span_trim((struct span){ given, (size_t)(query - given) }));
	size_t len = strlen(front);

	while (len && front[len - 1] == '/')
		front[--len] = '\0';
	/* People paste the address of an endpoint, or only the start of the usual path. */
	for (const char *const *end = WORDS("/responses", "/chat/completions", "/v1/messages");
	     *end; end++)
		if (len >= strlen(*end) && !strcasecmp(front + len - strlen(*end), *end))
			front[len -= strlen(*end)] = '\0';
	char *path = default_path ? url_path(front) : NULL;
	bool is_partial = path && span_starts_with(span_of(default_path), path) &&
			  default_path[strlen(path)] == '/';
	char *base = xformat("%s%s%s", front, is_partial ? default_path + strlen(path) : "", query);
	free(path);
	free(front);
	return base;
}

char *url_join(const char *base, const char *path)
{
	size_t front = strcspn(base, "?");
	const char *query = base + front;

	if (front >= 3 && !strncmp(query - 3, "/v1", 3) && !strncmp(path, "/v1/", 4))
		path += 3;
	const char *separator = !*query ? "" : strchr(path, '?') ? "&" : "?";
	return xformat("%.*s%s%s%s", (int)front, base, path, separator, query + (*query != '\0'));
}

static char *query_without_secrets(char *query, struct list *secrets)
{
	struct buf shown = { 0 };
	char *rest;

	for (char *pair = strtok_r(query, "&", &rest); pair; pair = strtok_r(NULL, "&", &rest)) {
		char *name = lower_case(span_copy((struct span){ pair, strcspn(pair, "=") + 1 }));
		bool is_secret = strstr(name, "key=") || strstr(name, "token=");

		buf_printf(&shown, "%s%.*s%s", shown.len ? "&" : "", (int)strlen(name), pair,
			   is_secret ? "***" : pair + strlen(name));
		if (is_secret && secrets)
			list_add(secrets, xstrdup(pair + strlen(name)));
		free(name);
	}
	return buf_detach(&shown);
}

char *url_without_secrets(const char *url, struct list *secrets)
{
	if (!strpbrk(url, "@?"))
		return xstrdup(url);
	char *shown = part_of(url, CURLUPART_URL);
	char *user = part_of(url, CURLUPART_USER), *password = part_of(url, CURLUPART_PASSWORD);
	char *query = part_of(url, CURLUPART_QUERY);
	char *safe_query = query ? query_without_secrets(query, secrets) : NULL;

	set_part(&shown, CURLUPART_PASSWORD, NULL);
	set_part(&shown, CURLUPART_USER, user || password ? "***" : NULL);
	set_part(&shown, CURLUPART_QUERY, safe_query);
	if (password && secrets)
		list_add(secrets, xstrdup(password));
	free(user);
	free(password);
	free(query);
	free(safe_query);
	return shown ? shown : xstrdup("(a URL that is not valid)");
}

bool url_has_same_origin(const char *url, const char *other)
{
	char *first = url_origin(url), *second = url_origin(other);
	bool same = first && second && !strcmp(first, second);

	free(first);
	free(second);
	return same;
}

bool url_is_in_domain(const char *url, const char *domain)
{
	char *host = part_of(url, CURLUPART_HOST);
	size_t len = host ? strlen(host) : 0, domain_len = strlen(domain);

	if (len && host[len - 1] == '.')
		host[--len] = '\0';
	bool is_in = len >= domain_len && !strcasecmp(host + len - domain_len, domain) &&
		     (len == domain_len || host[len - domain_len - 1] == '.');
	free(host);
	return is_in;
}

/* A connection to the address of all zeros reaches this machine too. */
bool url_is_loopback(const char *url)
{
	char *host = part_of(url, CURLUPART_HOST);
	struct in6_addr v6;
	unsigned char v4[4];
	bool is_loopback = url_is_in_domain(url, "localhost");

	if (host && *host == '[') {
		host[strlen(host) - 1] = '\0';
		is_loopback = inet_pton(AF_INET6, host + 1, &v6) > 0 &&
			      (IN6_IS_ADDR_LOOPBACK(&v6) || IN6_IS_ADDR_UNSPECIFIED(&v6) ||
			       (IN6_IS_ADDR_V4MAPPED(&v6) && v6.s6_addr[12] == 127));
	} else if (host && inet_pton(AF_INET, host, v4) > 0) {
		is_loopback = v4[0] == 127 || !strcmp(host, "0.0.0.0");
	}
	free(host);
	return is_loopback;
}

bool url_is_confidential(const char *url)
{
	char *host = part_of(url, CURLUPART_HOST);
	bool confidential = host && (!strncasecmp(url, "https:", 6) ||
				     is_one_of(host, "localhost|127.0.0.1|[::1]"));

	free(host);
	return confidential;
}

void url_add_encoded_but(struct buf *out, const char *text, char spared)
{
	for (const unsigned char *at = (const unsigned char *)text; *at; at++)
		buf_printf(out,
			   isalnum(*at) || strchr("-._~", *at) || (char)*at == spared ? "%c"
										      : "%%%02X",
			   *at);
}

void url_add_encoded(struct buf *out, const char *text)
{
	url_add_encoded_but(out, text, '\0');
}

void url_add_form(struct buf *out, json_t *fields)
{
	const char *name, *separator = "";
	json_t *value;

	json_object_foreach (fields, name, value) {
		if (!json_is_string(value))
			continue;
		buf_printf(out, "%s%s=", separator, name);
		url_add_encoded(out, json_string_value(value));
		separator = "&";
	}
}

char *url_with_query_new(const char *url, json_t *fields)
{
	struct buf whole = { 0 };

	buf_printf(&whole, "%s%c", url, strchr(url, '?') ? '&' : '?');
	url_add_form(&whole, fields);
	json_decref(fields);
	return buf_detach(&whole);
}

json_t *url_parse_query(struct span url)
{
	json_t *fields = json_object();
	char *text = span_copy(url), *rest;

	text[strcspn(text, "#")] = '\0';
	for (char *plus = text; (plus = strchr(plus, '+'));)
		*plus = ' ';
	char *query = text + strcspn(text, "?");
	query += *query == '?';
	for (char *pair = strtok_r(query, "&", &rest); pair; pair = strtok_r(NULL, "&", &rest)) {
		size_t name_len = strcspn(pair, "=");
		char *value = pair[name_len]
				      ? curl_easy_unescape(NULL, pair + name_len + 1, 0, NULL)
				      : NULL;

		if (value)
			json_object_setn_new(fields, pair, name_len, json_text(span_of(value)));
		curl_free(value);
	}
	free(text);
	return fields;
}
