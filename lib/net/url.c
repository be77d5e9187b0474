#include "net/url.h"

#include <ctype.h>
#include <curl/curl.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "net/http.h"

/* NULL if the URL is bad or lacks that part. `reference` is optional. */
static char *part_of(const char *url, const char *reference, CURLUPart part)
{
	CURLU *parsed = curl_url();
	char *text = NULL;

	if (http_url_is_valid(url) && !curl_url_set(parsed, CURLUPART_URL, url, 0) &&
	    (!reference || !curl_url_set(parsed, CURLUPART_URL, reference, 0)))
		curl_url_get(parsed, part, &text, CURLU_NO_DEFAULT_PORT);
	char *copy = text ? xstrdup(text) : NULL;
	curl_free(text);
	curl_url_cleanup(parsed);
	return copy;
}

char *url_origin(const char *url)
{
	char *scheme = part_of(url, NULL, CURLUPART_SCHEME);
	char *host = part_of(url, NULL, CURLUPART_HOST);
	char *port = part_of(url, NULL, CURLUPART_PORT);
	char *origin = scheme && host ? xformat("%s://%s%s%s", scheme, lower_case(host),
						port ? ":" : "", port ? port : "")
				      : NULL;

	free(scheme);
	free(host);
	free(port);
	return origin;
}

char *url_path(const char *url)
{
	char *path = part_of(url, NULL, CURLUPART_PATH);

	for (size_t len = path ? strlen(path) : 0; len && path[len - 1] == '/';)
		path[--len] = '\0';
	return path;
}

char *url_resolve(const char *base, const char *reference)
{
	return part_of(base, reference, CURLUPART_URL);
}

bool url_has_same_origin(const char *url, const char *other)
{
	char *first = url_origin(url), *second = url_origin(other);
	bool same = first && second && !strcmp(first, second);

	free(first);
	free(second);
	return same;
}

bool url_is_confidential(const char *url)
{
	char *host = part_of(url, NULL, CURLUPART_HOST);
	bool confidential = host && (!strncasecmp(url, "https:", 6) ||
				     is_one_of(host, "localhost|127.0.0.1|[::1]"));

	free(host);
	return confidential;
}

void url_add_encoded(struct buf *out, const char *text)
{
	for (const unsigned char *at = (const unsigned char *)text; *at; at++)
		buf_printf(out, isalnum(*at) || strchr("-._~", *at) ? "%c" : "%%%02X", *at);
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
