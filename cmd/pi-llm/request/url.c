#include "request/url.h"

#include <strings.h>

#include "base/alloc.h"

static const char *authority_of(const char *url)
{
	const char *separator = strstr(url, "://");
	return separator ? separator + 3 : url;
}

static bool ends_in(struct span text, const char *suffix)
{
	size_t len = strlen(suffix);
	return text.len >= len && !strncasecmp(text.data + text.len - len, suffix, len);
}

char *url_base(const char *url, const char *default_path)
{
	static const char *const endpoints[] = { "/responses", "/chat/completions",
						 "/v1/messages" };
	const char *query = url + strcspn(url, "?");
	struct span front = span_trim((struct span){ url, (size_t)(query - url) });
	const char *authority = authority_of(url);

	while (front.len && front.data[front.len - 1] == '/')
		front.len--;
	/* People paste the address of an endpoint, or only the start of the usual path. */
	for (size_t i = 0; i < COUNT_OF(endpoints); i++)
		if (ends_in(front, endpoints[i]))
			front.len -= strlen(endpoints[i]);
	const char *path = authority + strcspn(authority, "/");
	size_t len = path < front.data + front.len ? (size_t)(front.data + front.len - path) : 0;
	bool is_partial =
		default_path && !strncmp(path, default_path, len) && default_path[len] == '/';
	return xformat("%.*s%s%s", (int)front.len, front.data, is_partial ? default_path + len : "",
		       query);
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

static void note_secret(struct buf *secrets, const char *start, size_t len)
{
	if (secrets && len)
		buf_printf(secrets, "%.*s%c", (int)len, start, '\0');
}

char *url_without_secrets(const char *url, struct buf *secrets)
{
	const char *at = authority_of(url);
	size_t login_len = strcspn(at, "/?");
	struct buf shown = { 0 };

	while (login_len && at[login_len - 1] != '@')
		login_len--;
	size_t name_len = strcspn(at, ":") + 1;
	if (name_len < login_len)
		note_secret(secrets, at + name_len, login_len - name_len - 1);
	buf_printf(&shown, "%.*s%s", (int)(at - url), url, login_len ? "***@" : "");
	for (at += login_len; *at;) {
		buf_add_char(&shown, *at++);
		if (ends_in(buf_span(&shown), "key=") || ends_in(buf_span(&shown), "token=")) {
			buf_add_text(&shown, "***");
			note_secret(secrets, at, strcspn(at, "&"));
			at += strcspn(at, "&");
		}
	}
	return buf_detach(&shown);
}
