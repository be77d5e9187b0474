#include "auth/sigv4.h"

#include <ctype.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <time.h>

#include "base/alloc.h"
#include "net/url.h"

#define ALGORITHM "AWS4-HMAC-SHA256"

typedef unsigned char digest[SHA256_DIGEST_LENGTH];

static void add_hex(struct buf *out, const digest bytes)
{
	for (size_t i = 0; i < sizeof(digest); i++)
		buf_printf(out, "%02x", bytes[i]);
}

static void add_hash(struct buf *out, const struct span *parts, size_t count)
{
	EVP_MD_CTX *context = EVP_MD_CTX_new();
	digest hash = { 0 };

	EVP_DigestInit(context, EVP_sha256());
	for (size_t i = 0; i < count; i++)
		EVP_DigestUpdate(context, parts[i].data, parts[i].len);
	EVP_DigestFinal(context, hash, NULL);
	EVP_MD_CTX_free(context);
	add_hex(out, hash);
}

/* Sorts "name:value" and "name=value" by name first. */
static int by_name(const void *first, const void *second)
{
	const char *a = *(const char *const *)first, *b = *(const char *const *)second;
	size_t a_len = strcspn(a, ":="), b_len = strcspn(b, ":=");
	int order = strncmp(a, b, a_len < b_len ? a_len : b_len);

	return order ? order : a_len != b_len ? (a_len < b_len ? -1 : 1) : strcmp(a, b);
}

static void sort(struct list *list)
{
	if (list->count)
		qsort((void *)list->items, list->count, sizeof(*list->items), by_name);
}

static void add_query(struct buf *out, const char *url)
{
	char *query = xstrdup(url + strcspn(url, "?")), *rest;
	struct list pairs = { 0 };

	for (char *pair = strtok_r(query, "?&", &rest); pair; pair = strtok_r(NULL, "&", &rest))
		list_add(&pairs, pair);
	sort(&pairs);
	for (size_t i = 0; i < pairs.count; i++)
		buf_printf(out, "%s%s%s", i ? "&" : "", pairs.items[i],
			   strchr(pairs.items[i], '=') ? "" : "=");
	buf_add_char(out, '\n');
	list_release(&pairs);
	free(query);
}

/* Only the headers that AWS wants signed, since a proxy may change the others. */
static void add_headers(struct buf *out, struct buf *names, const struct credentials *credentials)
{
	struct list chosen = { 0 };

	for (size_t i = 0; i < credentials->headers.count; i++) {
		char *line = xstrdup(credentials->headers.items[i]);

		for (char *at = line; *at != ':'; at++)
			*at = (char)tolower((unsigned char)*at);
		if (!strncmp(line, "x-amz-", 6) || !strncmp(line, "host:", 5) ||
		    !strncmp(line, "content-type:", 13))
			list_add(&chosen, line);
		else
			free(line);
	}
	sort(&chosen);
	for (size_t i = 0; i < chosen.count; i++) {
		const char *line = chosen.items[i];

		buf_printf(names, "%s%.*s", i ? ";" : "", (int)strcspn(line, ":"), line);
		for (const char *at = line; *at; at++)
			if (*at != ' ' || (at[-1] != ' ' && at - 1 != strchr(line, ':')))
				buf_add_char(out, *at);
		buf_add_char(out, '\n');
	}
	buf_printf(out, "\n%s\n", buf_text(names));
	list_release_with_items(&chosen);
}

/* Each step's result is the key of the next. */
static void add_signature(struct buf *out, const char *secret, const char *const *steps)
{
	struct buf key = { 0 };
	digest result = { 0 };

	buf_printf(&key, "AWS4%s", secret);
	for (; *steps; steps++) {
		HMAC(EVP_sha256(), key.data, (int)key.len, (const unsigned char *)*steps,
		     strlen(*steps), result, NULL);
		buf_clear(&key);
		buf_add(&key, (struct span){ (char *)result, sizeof(result) });
	}
	add_hex(out, result);
	buf_release(&key);
}

bool sigv4_sign(struct credentials *credentials, const struct http_request *request,
		const json_t *keys, const char *region)
{
	char *origin = url_origin(request->url), day[16], now[32];
	struct buf canonical = { 0 }, names = { 0 }, text = { 0 }, header = { 0 };
	const struct tm *utc = gmtime(&(time_t){ time(NULL) });

	if (!origin)
		return false;
	char *path = url_path(request->url);
	strftime(day, sizeof(day), "%Y%m%d", utc);
	strftime(now, sizeof(now), "%Y%m%dT%H%M%SZ", utc);
	if (!credentials_header(credentials, "host"))
		credentials_set_header(credentials, span_of("host"),
				       span_of(strstr(origin, "//") + 2));
	credentials_set_header(credentials, span_of("x-amz-date"), span_of(now));
	credentials_set_secret(credentials, "x-amz-security-token", "",
			       span_of(json_get_string(keys, "SessionToken", "")));

	buf_add_text(&canonical, "POST\n");
	url_add_encoded_but(&canonical, path, '/'); /* once more than it is sent */
	buf_add_char(&canonical, '\n');
	add_query(&canonical, request->url);
	add_headers(&canonical, &names, credentials);
	add_hash(&canonical, request->body, HTTP_BODY_PARTS);

	buf_printf(&text, ALGORITHM "\n%s\n%s/%s/bedrock/aws4_request\n", now, day, region);
	add_hash(&text, (struct span[]){ buf_span(&canonical) }, 1);
	buf_printf(&header,
		   ALGORITHM
		   " Credential=%s/%s/%s/bedrock/aws4_request, SignedHeaders=%s, Signature=",
		   json_get_string(keys, "AccessKeyId", ""), day, region, names.data);
	add_signature(&header, json_get_string(keys, "SecretAccessKey", ""),
		      WORDS(day, region, "bedrock", "aws4_request", text.data));
	credentials_set_secret(credentials, "authorization", "", buf_span(&header));

	buf_release(&canonical);
	buf_release(&names);
	buf_release(&text);
	buf_release(&header);
	free(origin);
	free(path);
	return true;
}
