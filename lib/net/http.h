/* HTTP on the reactor, through libcurl: any number of transfers at once over connections that
 * are kept. TLS is always verified and redirects are never followed. Proxies and certificate
 * authorities come from curl's usual variables, but a loopback address is never proxied.
 *
 *	struct http_transfer *transfer = http_start(&request);
 *	while (!transfer->done)
 *		reactor_wait(http_deadline());
 */
#ifndef PI_HTTP_H
#define PI_HTTP_H

#include <strings.h>

#include "base/buf.h"
#include "base/list.h"
#include "net/url.h"
#include "proc/reactor.h"

enum { HTTP_BODY_PARTS = 3 };

struct http_transfer;

struct http_request {
	const char *method; /* NULL: POST if there is a body, else GET */
	const char *url;
	struct list headers;      /* "Name: value"; copied */
	bool sends_empty_headers; /* otherwise "Name:" keeps libcurl from sending its own */
	bool must_not_repeat;     /* otherwise libcurl sends it again if a kept connection breaks */
	bool only_connects;       /* nothing is sent, and the status stays 0 */
	/* Sent one after the other, and borrowed until the transfer is done or freed. */
	struct span body[HTTP_BODY_PARTS];
	int64_t connect_timeout_ms, idle_timeout_ms; /* 0: none */

	/* Optional: gets a 2xx response's body as it comes, and may not call into this module. */
	void (*on_data)(struct http_transfer *transfer, struct span bytes);
	void *context;
};

enum http_failure {
	HTTP_NO_FAILURE, /* a whole response came, of any status */
	HTTP_TRANSIENT,  /* the network, a timeout or a cut connection */
	HTTP_FINAL,      /* a bad URL, header or certificate, or a proxy that refuses */
};

struct http_transfer {
	struct http_request request; /* its callback and context may be changed at any time */
	int status;                  /* 0 until the head is in */
	struct buf head;             /* the response's header lines */
	struct buf body;             /* whatever on_data does not get */
	bool done;
	bool is_refused; /* nothing listens at that address */
	enum http_failure failure;
	char error[256];
	int64_t active_at; /* when a byte last moved, by clock_monotonic_ms() */
	size_t sent;       /* bytes of the request's body */

	void *easy, *header_list;
	struct http_transfer *next;
};

/* Starts libcurl, so that the first transfer need not. False if libcurl could not start. */
bool http_prepare(void);
/* Never NULL: a request that can't be made is done at once, with a failure. */
struct http_transfer *http_start(const struct http_request *request);
/* Cancels the transfer if it is not done. Takes NULL. */
void http_free(struct http_transfer *transfer);
/* The latest that reactor_wait() may return while a transfer runs; NEVER if none needs it. */
int64_t http_deadline(void);
/* While held, nothing is read and no time runs out: for when our own reader is slow. */
void http_hold(bool held);

static inline bool http_status_is_ok(const struct http_transfer *transfer)
{
	return transfer->status / 100 == 2;
}

/* Whether the same request may well succeed later. */
static inline bool http_is_transient(const struct http_transfer *transfer)
{
	return transfer->failure == HTTP_TRANSIENT || transfer->status == 408 ||
	       transfer->status == 429 || transfer->status >= 500;
}

/* Whether the request's body is no longer borrowed, though the response goes on. */
bool http_body_is_sent(const struct http_transfer *transfer);
/* A response header's value, borrowed, or NO_SPAN. Names match in any case. */
struct span http_header(const struct http_transfer *transfer, const char *name);
/* Splits a "Name: value" line; false if it has no colon. */
bool http_split_header(struct span line, struct span *name, struct span *value);

/* Whether line is a header that stays one header: a token, a colon, and no control character. */
bool http_header_is_valid(const char *line);

#endif
