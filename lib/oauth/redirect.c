#include "oauth/redirect.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/list.h"
#include "base/utf8.h"
#include "net/url.h"
#include "proc/process.h"
#include "proc/source.h"

/* Browsers open spare connections and leave them idle, so several are held at once. */
enum { VISITORS_MAX = 8, WAIT_MINUTES = 10, PORT_SIZE = 8 };

/* Returns the socket and puts the port that it got in `port`, or -1 with errno set. */
static int listen_on(const char *address, char port[PORT_SIZE])
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM }, *found;

	if (getaddrinfo(address, port, &hints, &found)) {
		errno = EINVAL;
		return -1;
	}
	int fd = socket(found->ai_family, SOCK_STREAM, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
	    bind(fd, found->ai_addr, found->ai_addrlen) < 0 || listen(fd, VISITORS_MAX) < 0 ||
	    fcntl(fd, F_SETFL, O_NONBLOCK) < 0 ||
	    getsockname(fd, found->ai_addr, &found->ai_addrlen) < 0 ||
	    getnameinfo(found->ai_addr, found->ai_addrlen, NULL, 0, port, PORT_SIZE,
			NI_NUMERICSERV))
		file_close(&fd);
	freeaddrinfo(found);
	return fd;
}

bool redirect_open(struct redirect *redirect, const char *url, int port, struct buf *error)
{
	char port_text[PORT_SIZE];

	*redirect = (struct redirect){ .listener = -1 };
	if (strncmp(url, "http://", 7) != 0 || !url_is_confidential(url)) {
		buf_add_text(error,
			     "the callback URL must be http:// on 127.0.0.1, localhost or [::1]");
		return false;
	}
	char *named = url_port(url);

	if (named)
		snprintf(port_text, sizeof(port_text), "%s", named);
	else
		snprintf(port_text, sizeof(port_text), "%d", port);
	redirect->listener =
		listen_on(url_is_in_domain(url, "[::1]") ? "::1" : "127.0.0.1", port_text);
	if (redirect->listener < 0)
		buf_printf(error, "cannot listen for the browser on port %s: %s", port_text,
			   strerror(errno));
	else
		redirect->url = named ? xformat("%s", url) : url_with_port(url, port_text);
	free(named);
	return redirect->url;
}

void redirect_close(struct redirect *redirect)
{
	file_close(&redirect->listener);
	free(redirect->url);
	redirect->url = NULL;
}

/* The browser is the user's and outlives us, so it is neither watched nor waited for. */
static void show(const char *page)
{
	static const char script[] =
		"if [ -n \"$BROWSER\" ]; then exec $BROWSER \"$1\"; "
		"elif [ -n \"$DISPLAY$WAYLAND_DISPLAY\" ]; then exec xdg-open \"$1\"; fi";
	struct buf printable = { 0 };
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	utf8_add_printable(&printable, span_of(page));
	fprintf(stderr,
		"To sign in, open this page:\n\n%s\n\n"
		"If the browser is on another machine, it will end on a page that fails to load.\n"
		"Paste the address of that page here.\n",
		buf_text(&printable));
	spawn(&(struct spawn){ .argv = WORDS("/bin/sh", "-c", script, "sh", page),
			       .fds = { null, null, null },
			       .new_session = true });
	file_close(&null);
	buf_release(&printable);
}

/* The parameters of an address, whole or from its path on, if it answers this sign-in. */
static json_t *match(const struct redirect *redirect, struct span address, const char *state)
{
	char *text = span_copy(address);
	char *url = url_resolve(redirect->url, text);
	char *path = url ? url_path(url) : NULL, *own_path = url_path(redirect->url);
	json_t *query = url_parse_query(address);

	if (!path || strcmp(path, own_path) != 0 ||
	    (state && !json_member_is(query, "state", state)) ||
	    (!json_object_get(query, "code") && !json_object_get(query, "error"))) {
		json_decref(query);
		query = NULL;
	}
	free(own_path);
	free(path);
	free(url);
	free(text);
	return query;
}

static json_t *serve_visitor(const struct redirect *redirect, struct source *visitor,
			     const char *state)
{
	struct span line = NO_SPAN;
	json_t *query = NULL;

	if (visitor->watch.fd < 0 || source_next_line(visitor, &line) == RECORD_WAIT)
		return NULL;
	const char *end =
		span_starts_with(line, "GET /") ? memchr(line.data + 4, ' ', line.len - 4) : NULL;
	if (end)
		query = match(redirect,
			      (struct span){ line.data + 4, (size_t)(end - line.data - 4) }, state);
	dprintf(visitor->watch.fd, "HTTP/1.0 %s\r\nContent-Type: text/plain\r\n\r\n%s\n",
		query ? "200 OK" : "404 Not Found",
		query ? "You can close this page and go back to the terminal."
		      : "This is not the sign-in that is under way.");
	source_close(visitor);
	return query;
}

static json_t *read_pasted(const struct redirect *redirect, struct source *input, const char *state)
{
	json_t *query = NULL;
	struct span line;

	while (!query && source_next_line(input, &line) == RECORD_READY)
		if (span_trim(line).len && !(query = match(redirect, span_trim(line), state)))
			complain("that is not this sign-in's address; paste all of the one that "
				 "starts with %s",
				 redirect->url);
	return query;
}

static void wake_up(struct watch *watch, short revents)
{
	(void)watch, (void)revents;
}

static json_t *await_answer(const struct redirect *redirect, const char *state)
{
	int64_t deadline = clock_monotonic_ms() + clock_ms_of(WAIT_MINUTES * 60);
	struct watch listener = { .fd = redirect->listener, .events = POLLIN, .ready = wake_up };
	struct source input, visitors[VISITORS_MAX];
	json_t *query = NULL;

	reactor_add(&listener);
	source_open(&input, STDIN_FILENO);
	for (size_t i = 0; i < VISITORS_MAX; i++)
		visitors[i] = (struct source){ .watch = { .fd = -1 } };
	for (size_t count = 0; !query && clock_monotonic_ms() < deadline;) {
		reactor_wait(deadline);
		int fd = accept(redirect->listener, NULL, NULL);
		if (fd >= 0) {
			source_close(&visitors[count % VISITORS_MAX]);
			source_open(&visitors[count++ % VISITORS_MAX], fd);
		}
		query = read_pasted(redirect, &input, state);
		for (size_t i = 0; i < VISITORS_MAX && !query; i++)
			query = serve_visitor(redirect, &visitors[i], state);
	}
	for (size_t i = 0; i < VISITORS_MAX; i++)
		source_close(&visitors[i]);
	source_close(&input);
	reactor_remove(&listener);
	return query;
}

json_t *redirect_await(const struct redirect *redirect, const char *page, const char *state,
		       struct buf *error)
{
	if (!url_is_confidential(page)) {
		buf_add_text(error,
			     "the sign-in page must be at an https:// address, or on this machine");
		return NULL;
	}
	show(page);
	json_t *query = await_answer(redirect, state);
	const char *refusal = json_get_string(query, "error", NULL);

	if (!query)
		buf_printf(error, "nobody signed in within %d minutes", WAIT_MINUTES);
	if (!refusal)
		return query;
	buf_printf(error, "the sign-in was refused: %.300s",
		   json_get_string(query, "error_description", refusal));
	json_decref(query);
	return NULL;
}
