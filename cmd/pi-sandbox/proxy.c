#define _GNU_SOURCE
#include "proxy.h"

#include <errno.h>
#include <netdb.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/platform.h"
#include "base/program.h"
#include "proc/reactor.h"
#include "proxy_request.h"
#include "session/private.h"

enum { HEAD_MAX = 64 * 1024, CONNECTIONS_MAX = 256, CONNECT_SECONDS = 15, LISTENER_FD = 3 };

int proxy_listen(void)
{
	const struct sockaddr_in address = { .sin_family = AF_INET,
					     .sin_port = htons(PROXY_PORT),
					     .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd >= 0 && (bind(fd, (const struct sockaddr *)&address, sizeof(address)) < 0 ||
			listen(fd, SOMAXCONN) < 0))
		file_close(&fd);
	return fd;
}

/* The text is also the reason phrase, which is all that some clients show. */
static _Noreturn void answer(int client, int status, const char *text)
{
	file_write_all(
		client,
		span_of(xformat(
			"HTTP/1.1 %d %s\r\nContent-Type: text/plain\r\nContent-Length: %zu\r\n"
			"Connection: close\r\n\r\n%s\n",
			status, text, strlen(text) + 1, text)));
	_exit(EXIT_OK);
}

/* `address` is NULL if the name itself is not allowed. */
static _Noreturn void refuse(const struct sandbox *box, int client, const struct endpoint *to,
			     const char *address)
{
	const char *needed = address ? address : to->host;
	char *text =
		xformat("the sandbox refused a connection to %s, port %d%s; to open it, give "
			"--sandbox-allow net:%s:%d",
			to->host, to->port, address ? ", which leads to a private address" : "",
			strchr(needed, ':') ? xformat("[%s]", needed) : needed, to->port);
	if (is_one_of(to->host, "localhost|127.0.0.1|::1"))
		text = xformat("%s; for a server inside the sandbox, set no_proxy=%s", text,
			       to->host);
	sandbox_note(box->private_folder, PRIVATE_REFUSED, text);
	answer(client, 403, text);
}

/* Connects only to an address that it has checked, so a name can't change its address between. */
static int connect_to(const struct sandbox *box, int client, const struct endpoint *to)
{
	const struct timeval limit = { CONNECT_SECONDS, 0 }, none = { 0 };
	const char *refused = NULL, *failure = NULL;
	struct addrinfo *found;
	char address[NI_MAXHOST];

	if (!proxy_allows(&box->hosts, to->host, to->port))
		refuse(box, client, to, NULL);
	int status = getaddrinfo(to->host, xformat("%d", to->port),
				 &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &found);
	if (status != 0)
		answer(client, 502, xformat("cannot find %s: %s", to->host, gai_strerror(status)));
	for (; found; found = found->ai_next) {
		if (getnameinfo(found->ai_addr, found->ai_addrlen, address, sizeof(address), NULL,
				0, NI_NUMERICHOST) != 0)
			continue;
		if (!proxy_is_public(address) && !proxy_allows(&box->hosts, address, to->port)) {
			refused = refused && found->ai_family != AF_INET
					  ? refused
					  : span_copy(span_of(address));
			continue;
		}
		int fd = socket(found->ai_family, SOCK_STREAM, 0);
		if (fd >= 0 &&
		    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit)) == 0 &&
		    connect(fd, found->ai_addr, found->ai_addrlen) == 0 &&
		    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &none, sizeof(none)) == 0)
			return fd;
		failure = strerror(errno == EINPROGRESS ? ETIMEDOUT : errno);
		file_close(&fd);
	}
	if (!failure)
		refuse(box, client, to, refused);
	answer(client, 502,
	       xformat("cannot connect to %s, port %d: %s", to->host, to->port, failure));
}

/* As fork(), but the child dies with its parent. */
static pid_t fork_dependent(void)
{
	pid_t parent = getpid(), pid = fork();

	if (pid == 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent))
		_exit(EXIT_ERROR);
	return pid;
}

static bool read_more(int fd, struct buf *bytes)
{
	ssize_t count = read(fd, buf_reserve(bytes, HEAD_MAX), HEAD_MAX);

	buf_set_len(bytes, bytes->len + (count > 0 ? (size_t)count : 0));
	return count > 0;
}

/* One way through a connection: sends `bytes`, and then all that comes. */
static _Noreturn void relay(int from, int to, struct buf bytes)
{
	while (file_write_all(to, buf_span(&bytes)) == 0) {
		buf_set_len(&bytes, 0);
		if (!read_more(from, &bytes))
			break;
	}
	shutdown(to, SHUT_WR);
	wait(NULL); /* for the process that relays the other way, if we started it */
	_exit(EXIT_OK);
}

static _Noreturn void serve(const struct sandbox *box, int client)
{
	struct proxy_request request;
	struct buf bytes = { 0 }, reply = { 0 };
	const char *blank_line;

	while (!(blank_line = span_find(buf_span(&bytes), span_of("\r\n\r\n"))))
		if (bytes.len >= HEAD_MAX || !read_more(client, &bytes))
			answer(client, 400, "the request has no end");
	size_t len = (size_t)(blank_line - bytes.data) + 4;
	if (!proxy_parse_request((struct span){ bytes.data, len }, &request))
		answer(client, 400, "the sandbox's proxy takes CONNECT, or an http:// URL");
	int server = connect_to(box, client, &request.to);

	buf_add(&request.head, span_from(buf_span(&bytes), len));
	buf_add_text(&reply, request.is_tunnel ? "HTTP/1.1 200 Connected\r\n\r\n" : "");
	pid_t pid = fork_dependent();
	if (pid < 0)
		answer(client, 502, "the sandbox's proxy cannot start a process");
	if (pid == 0)
		relay(client, server, request.head);
	relay(server, client, reply);
}

void proxy_start(const struct sandbox *box, int listener)
{
	pid_t pid = fork_dependent();

	if (pid < 0)
		die(EXIT_USAGE, "cannot start the proxy: %s", strerror(errno));
	if (pid > 0)
		return;
	reactor_reset();
	setsid(); /* an abort is for the command, which may need the network to tidy up */
	platform_name_process("pi-proxy");
	dup2(listener, LISTENER_FD);
	platform_close_from(LISTENER_FD + 1);
	for (int open_count = 0;;) {
		int client = accept(LISTENER_FD, NULL, NULL);

		while (waitpid(-1, NULL, open_count < CONNECTIONS_MAX ? WNOHANG : 0) > 0)
			open_count--;
		if (client >= 0 && (pid = fork_dependent()) == 0)
			serve(box, client);
		open_count += client >= 0 && pid > 0;
		file_close(&client);
	}
}
