/* A scripted HTTP/1.1 server on the loopback interface.
 *
 *	http-server DIR [CERTIFICATE KEY]
 *
 * It prints its port, then serves until killed. Request N, counted from 1, is recorded as
 * DIR/head.N and DIR/body.N, and as the line "N CONNECTION METHOD TARGET" in DIR/log. It is
 * answered from DIR/response.N, or else DIR/response:
 *
 *	200			the status; with none, the connection is closed unanswered
 *	Name: value		any headers
 *	@dribble 3		optional: send the body in chunks of at most 3 bytes
 *	@cut			optional: after the body, close without ending the response,
 *	@stall			or leave it open until the client goes,
 *	@close			or end it and then close
 *	@tunnel PORT		or, as a proxy after CONNECT, relay to that port of the loopback
 *
 *	the body
 *
 * A response that is executable is run, with N as its argument and the request's body as its
 * input, and what it prints is sent as it comes. Connections are served side by side. */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/platform.h"
#include "loopback.h"
#include "proc/process.h"

enum { CHUNK_MAX = 64 * 1024, NAME_SIZE = 4096 };

static const char *directory;
static int client = -1;
static SSL *tls;

/* Each connection has a process of its own, which ends when its client goes. */
static void receive(struct buf *input)
{
	char *room = buf_reserve(input, CHUNK_MAX);
	ssize_t count = tls ? SSL_read(tls, room, CHUNK_MAX) : read(client, room, CHUNK_MAX);

	if (count <= 0)
		_exit(EXIT_OK);
	buf_set_len(input, input->len + (size_t)count);
}

static void transmit(struct buf *output)
{
	if (tls ? SSL_write(tls, output->data, (int)output->len) <= 0
		: file_write_all(client, buf_span(output)) < 0)
		_exit(EXIT_OK);
	buf_release(output);
}

static const char *numbered(const char *name, int number)
{
	static char path[NAME_SIZE];

	snprintf(path, sizeof(path), number ? "%s/%s.%d" : "%s/%s", directory, name, number);
	return path;
}

static void save(int fd, struct span bytes)
{
	if (file_write_all(fd, bytes) < 0)
		die(EXIT_ERROR, "cannot write in %s: %s", directory, strerror(errno));
	close(fd);
}

/* Creating head.N is what claims N. */
static int record(struct span head, struct span body, int connection)
{
	static int number;
	int fd;

	do
		fd = open(numbered("head", ++number), O_WRONLY | O_CREAT | O_EXCL, 0600);
	while (fd < 0 && errno == EEXIST);
	save(fd, head);
	save(open(numbered("body", number), O_WRONLY | O_CREAT, 0600), body);

	int target_end = (int)(strcspn(head.data, "\r") - strlen(" HTTP/1.1"));
	char *line = xformat("%d %d %.*s\n", number, connection, target_end, head.data);
	save(open(numbered("log", 0), O_WRONLY | O_CREAT | O_APPEND, 0600), span_of(line));
	free(line);
	return number;
}

static int read_request(struct buf *input, int connection)
{
	static const char length_field[] = "\ncontent-length:";
	const char *blank;
	size_t body_len = 0;

	while (!(blank = strstr(buf_text(input), "\r\n\r\n")))
		receive(input);
	size_t head_len = (size_t)(blank - input->data) + 4;
	for (const char *at = buf_text(input); at < blank; at++)
		if (!strncasecmp(at, length_field, strlen(length_field)))
			body_len = strtoul(at + strlen(length_field), NULL, 10);
	while (input->len < head_len + body_len)
		receive(input);

	int number = record((struct span){ buf_text(input), head_len },
			    (struct span){ input->data + head_len, body_len }, connection);
	buf_drop_front(input, head_len + body_len);
	return number;
}

static int open_response(int number)
{
	bool has_own = access(numbered("response", number), F_OK) == 0;
	char *path = xstrdup(numbered("response", has_own ? number : 0));
	int output[2] = { -1, -1 };

	if (access(path, X_OK) < 0) {
		output[0] = open(path, O_RDONLY | O_CLOEXEC);
	} else if (platform_pipe(output) == 0) {
		char *argument = xformat("%d", number);
		int body = open(numbered("body", number), O_RDONLY | O_CLOEXEC);
		spawn(&(struct spawn){ .argv = (const char *[]){ path, argument, NULL },
				       .fds = { body, output[1] } });
		close(body);
		close(output[1]);
		free(argument);
	}
	free(path);
	return output[0];
}

/* Byte by byte, so that the body stays in fd. False at a blank line or the end. */
static bool read_line(int fd, struct buf *line)
{
	buf_set_len(line, 0);
	for (char byte; read(fd, &byte, 1) == 1 && byte != '\n';)
		buf_add_char(line, byte);
	return line->len;
}

static void send_chunks(int fd, size_t size)
{
	static char bytes[CHUNK_MAX];
	struct buf chunk = { 0 };

	for (ssize_t count; (count = read(fd, bytes, size)) > 0;) {
		buf_printf(&chunk, "%zx\r\n", (size_t)count);
		buf_add(&chunk, (struct span){ bytes, (size_t)count });
		buf_add_text(&chunk, "\r\n");
		transmit(&chunk);
	}
}

static _Noreturn void tunnel(const char *port)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons((uint16_t)strtoul(port, NULL, 10)),
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int origin = socket(AF_INET, SOCK_STREAM, 0);
	struct pollfd ends[] = { { client, POLLIN, 0 }, { origin, POLLIN, 0 } };
	struct buf bytes = { 0 };

	if (connect(origin, (struct sockaddr *)&address, sizeof(address)) < 0)
		_exit(EXIT_ERROR);
	while (poll(ends, COUNT_OF(ends), -1) > 0) {
		if (ends[0].revents) {
			receive(&bytes);
			file_write_all(origin, buf_span(&bytes));
			buf_clear(&bytes);
			continue;
		}
		ssize_t count = read(origin, buf_reserve(&bytes, CHUNK_MAX), CHUNK_MAX);
		if (count <= 0)
			break;
		buf_set_len(&bytes, (size_t)count);
		transmit(&bytes);
	}
	_exit(EXIT_OK);
}

static void respond(int fd)
{
	struct buf line = { 0 }, output = { 0 }, ending = { 0 };
	size_t chunk_size = CHUNK_MAX;

	if (!read_line(fd, &line))
		_exit(EXIT_OK);
	bool bodiless = span_is(buf_span(&line), "204");
	buf_printf(&output, "HTTP/1.1 %s Scripted\r\n", line.data);
	while (read_line(fd, &line)) {
		if (span_starts_with(buf_span(&line), "@dribble "))
			chunk_size = strtoul(strchr(line.data, ' '), NULL, 10) % CHUNK_MAX;
		else if (line.data[0] == '@')
			buf_add(&ending, buf_span(&line));
		else
			buf_printf(&output, "%s\r\n", line.data);
	}
	bool tunnels = span_starts_with(buf_span(&ending), "@tunnel ");
	buf_add_text(&output, bodiless || tunnels ? "\r\n" : "Transfer-Encoding: chunked\r\n\r\n");
	transmit(&output);
	if (tunnels)
		tunnel(buf_text(&ending) + strlen("@tunnel "));
	send_chunks(fd, chunk_size);
	while (span_is(buf_span(&ending), "@stall"))
		receive(&line);
	if (!bodiless && !span_is(buf_span(&ending), "@cut")) {
		buf_add_text(&output, "0\r\n\r\n");
		transmit(&output);
	}
	if (ending.len)
		_exit(EXIT_OK);
	close(fd);
	buf_release(&line);
}

static _Noreturn void serve(SSL_CTX *context, int connection)
{
	struct buf input = { 0 };

	fcntl(client, F_SETFD, FD_CLOEXEC);
	setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	if (context &&
	    (!(tls = SSL_new(context)) || !SSL_set_fd(tls, client) || SSL_accept(tls) <= 0))
		_exit(EXIT_OK);
	for (;;)
		respond(open_response(read_request(&input, connection)));
}

static SSL_CTX *open_tls(const char *certificate, const char *key)
{
	SSL_CTX *context = SSL_CTX_new(TLS_server_method());

	if (!context || SSL_CTX_use_certificate_chain_file(context, certificate) != 1 ||
	    SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM) != 1)
		die(EXIT_ERROR, "cannot use %s with %s", certificate, key);
	return context;
}

int main(int argc, char **argv)
{
	struct group group;

	program_start("http-server", argv[0]);
	if (argc != 2 && argc != 4)
		die(EXIT_USAGE, "usage: http-server DIR [CERTIFICATE KEY]");
	if (group_open(&group, 0, false) < 0)
		die(EXIT_ERROR, "cannot start: %s", strerror(errno));
	directory = argv[1];
	signal(SIGCHLD, SIG_IGN);

	SSL_CTX *context = argc == 4 ? open_tls(argv[2], argv[3]) : NULL;
	int listener = listen_and_announce();
	for (int connection = 1; (client = accept(listener, NULL, NULL)) >= 0; connection++) {
		if (fork() == 0) {
			setpgid(0, group.id);
			close(group.owner_pipe.fd);
			close(listener);
			serve(context, connection);
		}
		close(client);
	}
	die(EXIT_ERROR, "cannot accept: %s", strerror(errno));
}
