/* What a client asks of the proxy, and which hosts it may have. */
#ifndef PI_SANDBOX_PROXY_REQUEST_H
#define PI_SANDBOX_PROXY_REQUEST_H

#include "base/buf.h"
#include "base/list.h"

enum { PROXY_HOST_SIZE = 256 };

struct endpoint {
	char host[PROXY_HOST_SIZE]; /* in lower case; an IPv6 address has no brackets */
	int port;                   /* in a pattern, 0 stands for any */
};

struct proxy_request {
	struct endpoint to;
	bool is_tunnel;  /* CONNECT */
	struct buf head; /* otherwise, what to send to the server in place of the client's head */
};

/* `head` is a request up to its blank line. False unless it is CONNECT HOST:PORT, or has an
 * http:// URL. Release request->head in either case. */
bool proxy_parse_request(struct span head, struct proxy_request *request);
/* Whether text is HOST, *.DOMAIN, IPV4 or [IPV6], with or without :PORT. */
bool proxy_is_pattern(const char *text);
/* Whether one of the patterns allows that host and port. */
bool proxy_allows(const struct list *patterns, const char *host, int port);
/* Whether a pattern names this machine's loopback. */
bool proxy_allows_loopback(const struct list *patterns);
/* Whether an address, in text, is one of the public internet. */
bool proxy_is_public(const char *address);

#endif
