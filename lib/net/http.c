#include "net/http.h"

#include <curl/curl.h>
#include <dirent.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "proc/record.h"

enum { RECEIVE_BUFFER = 128 * 1024, HEAD_MAX = 1024 * 1024, ERROR_BODY_MAX = 64 * 1024 };
/* Each piece sent costs a wake-up, so a long body gets the largest buffer that libcurl allows. A
 * short one's still exceeds RECEIVE_BUFFER, or glibc would shrink the heap after each request. */
enum { UPLOAD_BUFFER = 256 * 1024, UPLOAD_BUFFER_MAX = 2 * 1024 * 1024 };

struct socket {
	struct watch watch;
	struct socket *next;
};

static struct {
	CURLM *multi;
	struct http_transfer *transfers;
	struct socket *sockets;
	struct watch timer; /* has no descriptor; its flush callback runs the timers */
	int64_t curl_deadline;
	bool held;
} http = { .curl_deadline = NEVER };

static void finish(struct http_transfer *transfer, enum http_failure failure)
{
	if (transfer->easy) {
		curl_multi_remove_handle(http.multi, transfer->easy);
		curl_easy_cleanup(transfer->easy);
	}
	curl_slist_free_all(transfer->header_list);
	transfer->easy = transfer->header_list = NULL;
	transfer->failure = failure;
	transfer->done = true;
}

static enum http_failure failure_of(CURLcode code)
{
	switch (code) {
	case CURLE_OK:
		return HTTP_NO_FAILURE;
	case CURLE_COULDNT_RESOLVE_PROXY:
	case CURLE_COULDNT_RESOLVE_HOST:
	case CURLE_COULDNT_CONNECT:
	case CURLE_SSL_CONNECT_ERROR:
	case CURLE_OPERATION_TIMEDOUT:
	case CURLE_SEND_ERROR:
	case CURLE_RECV_ERROR:
	case CURLE_GOT_NOTHING:
	case CURLE_PARTIAL_FILE:
	case CURLE_HTTP2:
	case CURLE_HTTP2_STREAM:
		return HTTP_TRANSIENT;
	default:
		return HTTP_FINAL;
	}
}

/* libcurl reports a proxy's refusal as a network failure, but most are not worth a retry. */
static void finish_with_code(struct http_transfer *transfer, CURLcode code)
{
	enum http_failure failure = failure_of(code);
	long proxy_status = 0;

	curl_easy_getinfo(transfer->easy, CURLINFO_HTTP_CONNECTCODE, &proxy_status);
	if (code && proxy_status >= 300) {
		snprintf(transfer->error, sizeof(transfer->error),
			 "the proxy answered with HTTP status %ld; check https_proxy and no_proxy",
			 proxy_status);
		bool transient = proxy_status == 408 || proxy_status == 429 || proxy_status >= 500;
		failure = transient ? HTTP_TRANSIENT : HTTP_FINAL;
	} else if (code == CURLE_WRITE_ERROR) {
		snprintf(transfer->error, sizeof(transfer->error), "the response is too large");
	} else if (code == CURLE_SEND_FAIL_REWIND) {
		snprintf(transfer->error, sizeof(transfer->error), "the connection was closed");
	} else if (code && !transfer->error[0]) {
		snprintf(transfer->error, sizeof(transfer->error), "%s", curl_easy_strerror(code));
	}
	transfer->is_refused = code == CURLE_COULDNT_CONNECT;
	finish(transfer, failure);
}

static void drive(curl_socket_t fd, int events)
{
	int count;

	curl_multi_socket_action(http.multi, fd, events, &count);
	for (const CURLMsg *message; (message = curl_multi_info_read(http.multi, &count));) {
		char *transfer;

		curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
		finish_with_code((void *)transfer, message->data.result);
	}
}

static void on_socket_ready(struct watch *watch, short revents)
{
	drive(watch->fd, (revents & (POLLIN | POLLHUP) ? CURL_CSELECT_IN : 0) |
				 (revents & POLLOUT ? CURL_CSELECT_OUT : 0) |
				 (revents & POLLERR ? CURL_CSELECT_IN | CURL_CSELECT_OUT : 0));
}

static int watch_socket(CURL *easy, curl_socket_t fd, int wanted, void *unused, void *assigned)
{
	struct socket **link = &http.sockets;

	(void)easy, (void)unused, (void)assigned;
	while (*link && (*link)->watch.fd != fd)
		link = &(*link)->next;
	if (!*link) {
		*link = xcalloc(1, sizeof(**link));
		(*link)->watch = (struct watch){ .fd = fd, .ready = on_socket_ready };
		reactor_add(&(*link)->watch);
	}
	struct socket *socket = *link;
	socket->watch.paused = http.held;
	socket->watch.events = (short)((wanted & CURL_POLL_IN ? POLLIN : 0) |
				       (wanted & CURL_POLL_OUT ? POLLOUT : 0));
	if (wanted == CURL_POLL_REMOVE) {
		reactor_remove(&socket->watch);
		*link = socket->next;
		free(socket);
	}
	return 0;
}

static int set_curl_deadline(CURLM *multi, long timeout_ms, void *unused)
{
	(void)multi, (void)unused;
	http.curl_deadline = timeout_ms < 0 ? NEVER : clock_monotonic_ms() + timeout_ms;
	return 0;
}

static int64_t idle_deadline(const struct http_transfer *transfer)
{
	int64_t timeout = transfer->request.idle_timeout_ms;
	return timeout && !transfer->done ? transfer->active_at + timeout : NEVER;
}

int64_t http_deadline(void)
{
	int64_t deadline = http.curl_deadline;

	for (const struct http_transfer *each = http.transfers; each; each = each->next)
		deadline = clock_earlier(deadline, idle_deadline(each));
	return http.held ? NEVER : deadline;
}

static bool run_timers(struct watch *watch)
{
	int64_t now = clock_monotonic_ms();

	(void)watch;
	if (now < http_deadline())
		return false;
	if (now >= http.curl_deadline) {
		http.curl_deadline = NEVER;
		drive(CURL_SOCKET_TIMEOUT, 0);
	}
	for (struct http_transfer *each = http.transfers; each; each = each->next) {
		if (now < idle_deadline(each))
			continue;
		finish(each, HTTP_TRANSIENT);
		snprintf(each->error, sizeof(each->error), "the server sent nothing for %g s",
			 (double)each->request.idle_timeout_ms / 1000);
	}
	return true;
}

void http_hold(bool held)
{
	if (held == http.held)
		return;
	http.held = held;
	for (struct socket *socket = http.sockets; socket; socket = socket->next)
		socket->watch.paused = held;
	for (struct http_transfer *each = http.transfers; each; each = each->next)
		each->active_at = clock_monotonic_ms();
}

static size_t body_length(const struct http_request *request)
{
	size_t len = 0;

	for (size_t i = 0; i < HTTP_BODY_PARTS; i++)
		len += request->body[i].len;
	return len;
}

bool http_body_is_sent(const struct http_transfer *transfer)
{
	return transfer->status && transfer->sent == body_length(&transfer->request);
}

static size_t send_body(char *to, size_t size, size_t count, void *context)
{
	struct http_transfer *transfer = context;
	size_t room = size * count, skip = transfer->sent, copied = 0;

	for (size_t i = 0; i < HTTP_BODY_PARTS; i++) {
		struct span part = transfer->request.body[i];
		if (skip >= part.len) {
			skip -= part.len;
			continue;
		}
		size_t len = part.len - skip < room - copied ? part.len - skip : room - copied;
		memcpy(to + copied, part.data + skip, len);
		copied += len;
		skip = 0;
	}
	transfer->sent += copied;
	transfer->active_at = clock_monotonic_ms();
	return copied;
}

/* libcurl starts over when a kept connection turns out to be dead. */
static int rewind_body(void *context, curl_off_t offset, int origin)
{
	struct http_transfer *transfer = context;

	if (origin != SEEK_SET || (transfer->request.must_not_repeat && transfer->sent))
		return CURL_SEEKFUNC_FAIL;
	transfer->sent = (size_t)offset;
	return CURL_SEEKFUNC_OK;
}

static size_t receive_header(char *data, size_t size, size_t count, void *context)
{
	struct http_transfer *transfer = context;
	struct span line = span_trim((struct span){ data, size * count });
	long status = 0;

	transfer->active_at = clock_monotonic_ms();
	curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &status);
	if (transfer->status || status < 200 || span_starts_with(line, "HTTP/"))
		return size * count;
	if (line.len) {
		buf_add(&transfer->head, line);
		buf_add_char(&transfer->head, '\n');
	} else {
		transfer->status = (int)status;
	}
	return transfer->head.len > HEAD_MAX ? 0 : size * count;
}

static size_t receive_body(char *data, size_t size, size_t count, void *context)
{
	struct http_transfer *transfer = context;
	struct span bytes = { data, size * count };
	bool ok = http_status_is_ok(transfer);

	transfer->active_at = clock_monotonic_ms();
	if (ok && transfer->request.on_data)
		transfer->request.on_data(transfer, bytes);
	else
		buf_add(&transfer->body, bytes);
	return transfer->body.len > (ok ? RECORD_SIZE_MAX : ERROR_BODY_MAX) ? 0 : bytes.len;
}

bool http_prepare(void)
{
	if (http.multi)
		return true;
	if (curl_global_init(CURL_GLOBAL_DEFAULT) || !(http.multi = curl_multi_init()))
		return false;
	curl_multi_setopt(http.multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
	curl_multi_setopt(http.multi, CURLMOPT_TIMERFUNCTION, set_curl_deadline);
	http.timer = (struct watch){ .fd = -1, .flush = run_timers };
	reactor_add(&http.timer);
	return true;
}

static const char *variable(const char *name)
{
	const char *value = getenv(name);
	return value && *value ? value : NULL;
}

static bool is_hashed_directory(const char *path)
{
	const char *library = curl_version_info(CURLVERSION_NOW)->ssl_version;
	DIR *directory = path && library && !strncmp(library, "OpenSSL", 7) ? opendir(path) : NULL;
	bool hashed = false;

	if (!directory)
		return false;
	for (const struct dirent *entry; !hashed && (entry = readdir(directory));)
		hashed = fnmatch("????????.0", entry->d_name, 0) == 0;
	closedir(directory);
	return hashed;
}

/* OpenSSL looks up one certificate in a hashed directory, but parses all those of a bundle. The
 * system makes both together, so a bundle that is newer has been added to by hand. */
static bool can_replace_bundle(const char *directory, const char *bundle)
{
	struct stat made, edited;

	return is_hashed_directory(directory) && !stat(directory, &made) &&
	       (stat(bundle, &edited) || edited.st_mtime <= made.st_mtime);
}

/* A static libcurl knows where Debian keeps its roots, and may find itself on another system. */
static const char *find_foreign_bundle(void)
{
	const char *const *path = WORDS("/etc/pki/tls/certs/ca-bundle.crt",
					"/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem");

	while (*path && access(*path, F_OK) < 0)
		path++;
	return *path;
}

/* Which authorities to trust: those of curl's usual variables, or else the system's. */
static void configure_authorities(CURL *easy, bool secure)
{
	static int hashed = -1; /* listing the directory is slow, so it is done once */
	const char *bundle =
		variable(variable("CURL_CA_BUNDLE") ? "CURL_CA_BUNDLE" : "SSL_CERT_FILE");
	const char *directory = variable("SSL_CERT_DIR");
	char *usual_bundle = NULL, *usual_directory = NULL;

#if CURL_AT_LEAST_VERSION(7, 84, 0)
	curl_easy_getinfo(easy, CURLINFO_CAINFO, &usual_bundle);
	curl_easy_getinfo(easy, CURLINFO_CAPATH, &usual_directory);
#endif
	if (directory) {
		curl_easy_setopt(easy, CURLOPT_CAPATH, directory);
		curl_easy_setopt(easy, CURLOPT_PROXY_CAPATH, directory);
	}
	if (hashed < 0 && secure) /* many set the variables to the system's own */
		hashed = usual_bundle && usual_directory &&
			 (!bundle || file_is_same(bundle, usual_bundle)) &&
			 (!directory || file_is_same(directory, usual_directory)) &&
			 can_replace_bundle(usual_directory, usual_bundle);
	if (hashed > 0)
		bundle = NULL;
	if (secure && !bundle && hashed <= 0 && usual_bundle && access(usual_bundle, F_OK) < 0)
		bundle = find_foreign_bundle();
	if (bundle || hashed > 0) {
		curl_easy_setopt(easy, CURLOPT_CAINFO, bundle);
		curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO, bundle);
	}
}

static void configure_connection(CURL *easy, const struct http_request *request)
{
	bool secure = strncasecmp(request->url, "https:", 6) == 0;

	curl_easy_setopt(easy, CURLOPT_URL, request->url);
	/* In a sandbox that may reach this machine, the proxy is the only way to it. */
	if (url_is_loopback(request->url) && !getenv("PI_PROXY_LOOPBACK"))
		curl_easy_setopt(easy, CURLOPT_NOPROXY, "*");
	curl_easy_setopt(easy, CURLOPT_CONNECT_ONLY, (long)request->only_connects);
	curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
	curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS,
			 (long)clock_earlier(request->connect_timeout_ms, INT_MAX));
	curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
	curl_easy_setopt(easy, CURLOPT_USERAGENT, "pi-toolkit/" PI_VERSION);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
	/* Otherwise a cancel waits for a name lookup to end. */
	curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
#endif
	configure_authorities(easy, secure);
}

static void add_header(struct http_transfer *transfer, const char *line)
{
	struct span name, value;

	http_split_header(span_of(line), &name, &value);
	char *spelling = !value.len && transfer->request.sends_empty_headers
				 ? xformat("%.*s;", (int)name.len, name.data)
				 : NULL;
	curl_slist_append(transfer->header_list, spelling ? spelling : line);
	free(spelling);
}

static void configure_exchange(CURL *easy, struct http_transfer *transfer)
{
	const struct http_request *request = &transfer->request;
	size_t body_len = body_length(request);

	if (body_len) {
		curl_easy_setopt(easy, CURLOPT_POST, 1L);
		curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body_len);
		curl_easy_setopt(
			easy, CURLOPT_UPLOAD_BUFFERSIZE,
			(long)(body_len > UPLOAD_BUFFER_MAX ? UPLOAD_BUFFER_MAX : UPLOAD_BUFFER));
		curl_easy_setopt(easy, CURLOPT_READFUNCTION, send_body);
		curl_easy_setopt(easy, CURLOPT_READDATA, transfer);
		curl_easy_setopt(easy, CURLOPT_SEEKFUNCTION, rewind_body);
		curl_easy_setopt(easy, CURLOPT_SEEKDATA, transfer);
	}
	transfer->header_list = curl_slist_append(NULL, "Expect:");
	for (size_t i = 0; i < request->headers.count; i++)
		add_header(transfer, request->headers.items[i]);
	curl_easy_setopt(easy, CURLOPT_HTTPHEADER, (struct curl_slist *)transfer->header_list);
	curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request->method);
	curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, (long)RECEIVE_BUFFER);
	curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, receive_header);
	curl_easy_setopt(easy, CURLOPT_HEADERDATA, transfer);
	curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, receive_body);
	curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
	curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->error);
	curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer);
}

/* Returns why the request can't be made, or NULL. */
static const char *begin(struct http_transfer *transfer)
{
	const struct http_request *request = &transfer->request;

	if (!http_url_is_valid(request->url))
		return "the URL must start with http:// or https://";
	for (size_t i = 0; i < request->headers.count; i++)
		if (!http_header_is_valid(request->headers.items[i]))
			return "a header is not NAME: VALUE on one line";
	if (!http_prepare() || !(transfer->easy = curl_easy_init()))
		return "libcurl could not start";
	configure_connection(transfer->easy, request);
	configure_exchange(transfer->easy, transfer);
	CURLMcode code = curl_multi_add_handle(http.multi, transfer->easy);
	return code ? curl_multi_strerror(code) : NULL;
}

struct http_transfer *http_start(const struct http_request *request)
{
	struct http_transfer *transfer = xmalloc(sizeof(*transfer));

	*transfer = (struct http_transfer){ .request = *request,
					    .active_at = clock_monotonic_ms(),
					    .next = http.transfers };
	http.transfers = transfer;
	const char *refusal = begin(transfer);
	if (refusal) {
		finish(transfer, HTTP_FINAL);
		snprintf(transfer->error, sizeof(transfer->error), "%s", refusal);
	}
	return transfer;
}

void http_free(struct http_transfer *transfer)
{
	struct http_transfer **link = &http.transfers;

	if (!transfer)
		return;
	finish(transfer, HTTP_NO_FAILURE);
	while (*link != transfer)
		link = &(*link)->next;
	*link = transfer->next;
	buf_release(&transfer->head);
	buf_release(&transfer->body);
	free(transfer);
}
