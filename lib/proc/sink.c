#include "proc/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/platform.h"
#include "base/utf8.h"

enum { BACKLOG_FULL = 128 * 1024 };

size_t sink_backlog(const struct sink *sink)
{
	return sink->watch.fd < 0 ? 0 : sink->pending.len - sink->written;
}

bool sink_is_full(const struct sink *sink)
{
	return sink_backlog(sink) >= BACKLOG_FULL;
}

bool sink_is_unread(const struct sink *sink)
{
	return sink->watch.fd < 0 ? sink->left_unread
				  : sink_backlog(sink) || platform_pipe_holds_bytes(sink->watch.fd);
}

static void stop(struct sink *sink, int error)
{
	sink->left_unread = error && sink_is_unread(sink);
	sink->error = error;
	if (sink->watch.fd == STDOUT_FILENO)
		sink->watch.fd = -1;
	file_close(&sink->watch.fd);
}

static ssize_t write_some(const struct sink *sink)
{
	size_t len = sink_backlog(sink);

	if (sink->blocking) {
		/* POLLOUT promises room for PIPE_BUF bytes and no more. */
		len = len < PIPE_BUF ? len : PIPE_BUF;
		if (poll(&(struct pollfd){ .fd = sink->watch.fd, .events = POLLOUT }, 1, 0) <= 0) {
			errno = EAGAIN;
			return -1;
		}
	}
	return write(sink->watch.fd, sink->pending.data + sink->written, len);
}

static void escape_new_output(struct sink *sink)
{
	size_t done = sink->written + sink->escaped;
	struct buf escaped = { 0 };

	utf8_add_escaped(&escaped, span_from(buf_span(&sink->pending), done));
	buf_set_len(&sink->pending, done);
	buf_add(&sink->pending, buf_span(&escaped));
	buf_release(&escaped);
}

void sink_flush(struct sink *sink)
{
	if (sink->escapes && sink_backlog(sink) > sink->escaped)
		escape_new_output(sink);
	while (sink_backlog(sink)) {
		ssize_t count = write_some(sink);
		if (count > 0 && sink->tap)
			sink->tap->take(
				sink->tap,
				(struct span){ sink->pending.data + sink->written, (size_t)count });
		if (count >= 0)
			sink->written += (size_t)count;
		else if (errno == EAGAIN)
			break;
		else if (errno != EINTR)
			stop(sink, errno);
	}
	if (!sink_backlog(sink)) {
		buf_clear(&sink->pending);
		sink->written = 0;
		if (sink->ending)
			stop(sink, sink->error);
	} else if (sink->written > sink_backlog(sink)) {
		buf_drop_front(&sink->pending, sink->written);
		sink->written = 0;
	}
	sink->escaped = sink_backlog(sink);
	sink->watch.events = sink_backlog(sink) ? POLLOUT : 0;
}

static bool flush_before_poll(struct watch *watch)
{
	struct sink *sink = CONTAINER_OF(watch, struct sink, watch);
	size_t before = sink_backlog(sink);

	sink_flush(sink);
	return sink_backlog(sink) < before;
}

static void on_ready(struct watch *watch, short revents)
{
	struct sink *sink = CONTAINER_OF(watch, struct sink, watch);

	if (revents & (POLLERR | POLLHUP | POLLNVAL))
		stop(sink, EPIPE);
	sink_flush(sink);
}

static void start(struct sink *sink, int fd)
{
	*sink = (struct sink){ 0 };
	sink->watch = (struct watch){ .fd = fd, .ready = on_ready, .flush = flush_before_poll };
	reactor_add(&sink->watch);
}

void sink_open(struct sink *sink, int fd)
{
	fcntl(fd, F_SETFL, O_NONBLOCK);
	start(sink, fd);
}

void sink_open_stdout(struct sink *sink)
{
	struct stat status = { 0 };

	fstat(STDOUT_FILENO, &status);
	int own = S_ISFIFO(status.st_mode) ? platform_reopen_for_writing(STDOUT_FILENO) : -1;
	start(sink, own < 0 ? STDOUT_FILENO : own);
	sink->blocking = own < 0 && !S_ISREG(status.st_mode);
	sink->escapes = isatty(STDOUT_FILENO);
	if ((fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) == O_RDONLY)
		stop(sink, EBADF);
}

void sink_add_line(struct sink *sink, struct span line)
{
	buf_add(&sink->pending, line);
	buf_add_char(&sink->pending, '\n');
}

void sink_add_json(struct sink *sink, const json_t *record)
{
	json_add(&sink->pending, record);
	buf_add_char(&sink->pending, '\n');
}

void sink_add_json_new(struct sink *sink, json_t *record)
{
	sink_add_json(sink, record);
	json_decref(record);
}

void sink_add_buf(struct sink *sink, struct buf *bytes)
{
	if (sink->pending.len) {
		buf_add(&sink->pending, buf_span(bytes));
	} else {
		buf_release(&sink->pending);
		sink->pending = *bytes;
		*bytes = (struct buf){ 0 };
	}
	buf_release(bytes);
}

void sink_drop(struct sink *sink)
{
	stop(sink, EPIPE);
}

int sink_drain(struct sink *sink)
{
	for (sink_flush(sink); sink_backlog(sink);)
		reactor_wait(NEVER);
	return sink->error;
}

void sink_end(struct sink *sink)
{
	sink->ending = true;
	sink_flush(sink);
}

void sink_close(struct sink *sink)
{
	if (sink->tap)
		sink->tap->take(sink->tap, NO_SPAN);
	sink->tap = NULL;
	reactor_remove(&sink->watch);
	stop(sink, sink->error);
	buf_release(&sink->pending);
	sink->written = 0;
}
