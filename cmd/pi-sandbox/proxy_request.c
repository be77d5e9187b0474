#include "proxy_request.h"

#include <arpa/inet.h>
#include <stdlib.h>

#define NAME_BYTES "abcdefghijklmnopqrstuvwxyz0123456789-_."
#define HOP_HEADERS "host|connection|keep-alive|proxy-connection|proxy-authorization"

/* Private, shared, loopback, link-local, reserved and multicast addresses. */
static const struct {
	uint32_t first;
	int bits;
} local_ranges[] = {
	{ 0x00000000, 8 },  { 0x0a000000, 8 },  { 0x64400000, 10 }, { 0x7f000000, 8 },
	{ 0xa9fe0000, 16 }, { 0xac100000, 12 }, { 0xc0000000, 24 }, { 0xc0a80000, 16 },
	{ 0xc6120000, 15 }, { 0xe0000000, 3 },
};

static bool is_public_ipv4(const unsigned char *bytes)
{
	uint32_t address;

	memcpy(&address, bytes, sizeof(address));
	for (size_t i = 0; i < COUNT_OF(local_ranges); i++)
		if ((ntohl(address) ^ local_ranges[i].first) >> (32 - local_ranges[i].bits) == 0)
			return false;
	return true;
}

bool proxy_is_public(const char *address)
{
	static const unsigned char nat64[12] = { 0, 0x64, 0xff, 0x9b },
				   six_to_four[2] = { 0x20, 0x02 };
	unsigned char bytes[16];

	if (inet_pton(AF_INET, address, bytes) == 1)
		return is_public_ipv4(bytes);
	if (inet_pton(AF_INET6, address, bytes) != 1)
		return false;
	if (!memcmp(bytes, nat64, sizeof(nat64)))
		return is_public_ipv4(bytes + sizeof(nat64));
	if (!memcmp(bytes, six_to_four, sizeof(six_to_four)))
		return is_public_ipv4(bytes + sizeof(six_to_four));
	return bytes[0] >> 5 == 1; /* 2000::/3 */
}

/* HOST[:PORT]. An IPv6 address is rewritten in its shortest form, so that it has one spelling. */
static bool parse_endpoint(struct span text, struct endpoint *endpoint)
{
	char copy[PROXY_HOST_SIZE] = "", *host = copy, *rest;
	struct in6_addr address;

	if (!text.len || text.len >= sizeof(copy) || memchr(text.data, '\0', text.len))
		return false;
	lower_case(memcpy(copy, text.data, text.len));
	if (*copy == '[') {
		if (!(rest = strchr(copy, ']')))
			return false;
		*rest++ = '\0';
		if (inet_pton(AF_INET6, copy + 1, &address) != 1)
			return false;
		inet_ntop(AF_INET6, &address, endpoint->host, sizeof(endpoint->host));
	} else {
		rest = host + strspn(host, NAME_BYTES);
		size_t len = (size_t)(rest - host) - (rest > host && rest[-1] == '.');
		if (!len || *host == '.')
			return false;
		memcpy(endpoint->host, host, len);
		endpoint->host[len] = '\0';
	}
	endpoint->port = 0;
	if (!*rest)
		return true;
	if (*rest++ != ':' || strlen(rest) > 5 || rest[strspn(rest, "0123456789")])
		return false;
	endpoint->port = (int)strtol(rest, NULL, 10);
	return endpoint->port > 0 && endpoint->port <= UINT16_MAX;
}

static bool parse_pattern(const char *text, struct endpoint *pattern, bool *is_domain)
{
	*is_domain = span_starts_with(span_of(text), "*.");
	return parse_endpoint(span_of(text + (*is_domain ? 2 : 0)), pattern);
}

bool proxy_is_pattern(const char *text)
{
	return parse_pattern(text, &(struct endpoint){ 0 }, &(bool){ false });
}

bool proxy_allows(const struct list *patterns, const char *host, int port)
{
	struct endpoint pattern;
	bool is_domain;

	for (size_t i = 0; i < patterns->count; i++) {
		if (!parse_pattern(patterns->items[i], &pattern, &is_domain) ||
		    (pattern.port && pattern.port != port))
			continue;
		if (!is_domain && !strcmp(host, pattern.host))
			return true;
		/* A domain never covers an address: *.1 is not 10.0.0.1. */
		for (const char *dot = host; is_domain && host[strspn(host, "0123456789.")] &&
					     !strchr(host, ':') && (dot = strchr(dot, '.'));)
			if (!strcmp(++dot, pattern.host))
				return true;
	}
	return false;
}

bool proxy_allows_loopback(const struct list *patterns)
{
	struct endpoint pattern;
	bool is_domain;

	for (size_t i = 0; i < patterns->count; i++)
		if (parse_pattern(patterns->items[i], &pattern, &is_domain) &&
		    (is_one_of(pattern.host, "localhost|::1") ||
		     span_starts_with(span_of(pattern.host), "127.")))
			return true;
	return false;
}

/* Takes what comes before the first of `ends` off the front of *rest. */
static struct span take_until(struct span *rest, const char *ends)
{
	struct span taken = { rest->data, 0 };

	while (taken.len < rest->len &&
	       !(rest->data[taken.len] && strchr(ends, rest->data[taken.len])))
		taken.len++;
	*rest = span_from(*rest, taken.len);
	return taken;
}

static void add_end_to_end_headers(struct buf *out, struct span headers)
{
	for (struct span line; span_next_line(&headers, &line) && (line = span_trim(line)).len;) {
		struct span rest = line;
		char *name = lower_case(span_copy(span_trim(take_until(&rest, ":"))));

		if (!is_one_of(name, HOP_HEADERS)) {
			buf_add(out, line);
			buf_add_text(out, "\r\n");
		}
		free(name);
	}
}

bool proxy_parse_request(struct span head, struct proxy_request *request)
{
	struct span line;

	*request = (struct proxy_request){ 0 };
	if (!span_next_line(&head, &line) || memchr(line.data, '\0', line.len))
		return false;
	struct span method = take_until(&line, " ");
	line = span_trim(line);
	struct span target = take_until(&line, " "), version = span_trim(line);

	if (!span_is(version, "HTTP/1.1") && !span_is(version, "HTTP/1.0"))
		return false;
	if ((request->is_tunnel = span_is(method, "CONNECT")))
		return parse_endpoint(target, &request->to) && request->to.port;
	if (!span_starts_with(target, "http://"))
		return false;
	target = span_from(target, strlen("http://"));
	struct span authority = take_until(&target, "/?");
	if (!parse_endpoint(authority, &request->to))
		return false;
	request->to.port = request->to.port ? request->to.port : 80;
	/* One request for each connection, since the next could be for another host. */
	buf_printf(&request->head, "%.*s %s%.*s %.*s\r\nHost: %.*s\r\nConnection: close\r\n",
		   (int)method.len, method.data, span_starts_with(target, "/") ? "" : "/",
		   (int)target.len, target.data, (int)version.len, version.data, (int)authority.len,
		   authority.data);
	add_end_to_end_headers(&request->head, head);
	buf_add_text(&request->head, "\r\n");
	return true;
}
