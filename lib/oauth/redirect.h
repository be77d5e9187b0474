/* The browser's part of a sign-in: the user opens a page, which sends the browser back to a port
 * of this machine. If the browser is on another machine, the user pastes the address instead. */
#ifndef PI_REDIRECT_H
#define PI_REDIRECT_H

#include "json/json.h"

struct redirect {
	char *url; /* to give to the authorization server */
	int listener;
};

/* Listens at `url`, which is http:// on 127.0.0.1, localhost or [::1]. If it names no port, `port`
 * is used, and a free one if that is 0. False after appending the reason to *error. */
bool redirect_open(struct redirect *redirect, const char *url, int port, struct buf *error);
/* Prints `page` on stderr and opens it with $BROWSER or, on a desktop, xdg-open. Then waits on the
 * reactor, ten minutes at most, for a visit or a line of stdin with our path and `state`
 * (optional). Returns its parameters, "code" among them, or NULL with the reason in *error. */
json_t *redirect_await(const struct redirect *redirect, const char *page, const char *state,
		       struct buf *error);
void redirect_close(struct redirect *redirect);

#endif
