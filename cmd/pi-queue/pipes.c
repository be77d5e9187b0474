#include "pipes.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/utf8.h"
#include "message/message.h"

/* READS_MAX reads empty any pipe, yet an endless writer can't starve the agent. */
enum { PIPE_SIZE = 64 * 1024, READS_MAX = 16 };

static const char *const queues[] = { SPOOL_STEER, SPOOL_FOLLOW_UP };

static void end_line(struct pipe_reader *reader)
{
	struct span text = utf8_skip_bom(buf_span(&reader->line));

	text.len -= text.len && text.data[text.len - 1] == '\r';
	if (reader->overlong)
		complain("dropped a line of over %d MiB from the %s pipe", MESSAGE_SIZE_MAX >> 20,
			 reader->queue);
	else if (span_trim(text).len)
		message_add_lines_new(
			&reader->messages,
			json_pack("[o]", message_user_new(message_text_content(text))));
	buf_clear(&reader->line);
	reader->overlong = false;
}

/* All at once, because each spool_add() reads the whole spool. */
static void spool_messages(struct pipe_reader *reader)
{
	struct span rest = buf_span(&reader->messages), message;
	size_t spooled = rest.len ? spool_add(reader->dir, reader->queue, rest) : 0;
	const char *why = strerror(errno);

	reader->rung |= spooled > 0;
	for (size_t i = 0; span_next_line(&rest, &message); i++)
		if (i >= spooled)
			complain("cannot queue a line from the %s pipe: %s; it was: %.*s",
				 reader->queue, why, (int)message.len, message.data);
	buf_release(&reader->messages);
}

/* True once every writer has gone. */
static bool read_lines(struct pipe_reader *reader, int fd)
{
	char bytes[PIPE_SIZE];
	ssize_t count = 1;

	for (int reads = 0; reads < READS_MAX && (count = read(fd, bytes, sizeof(bytes))) > 0;
	     reads++) {
		reader->rung = true;
		for (ssize_t i = 0; i < count; i++) {
			if (bytes[i] == '\n')
				end_line(reader);
			else if (bytes[i] && reader->line.len < MESSAGE_SIZE_MAX)
				buf_add_char(&reader->line, bytes[i]);
			else if (bytes[i])
				reader->overlong = true;
		}
	}
	if (count == 0 && reader->line.len)
		end_line(reader);
	spool_messages(reader);
	return count == 0;
}

static int open_pipe(const struct session_dir *dir, const char *queue)
{
	int fd = openat(dir->fd, queue, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0)
		die(EXIT_ERROR, "cannot open the %s pipe: %s", queue, strerror(errno));
	return fd;
}

/* We keep no writing end open, so that a writer's close ends a line that lacks its newline. Only
 * reopening clears that hang-up. We open before we close, so the pipe always has a reader. */
static void on_ready(struct watch *watch, short revents)
{
	struct pipe_reader *reader = CONTAINER_OF(watch, struct pipe_reader, watch);

	if (revents & POLLHUP) {
		int fresh = open_pipe(reader->dir, reader->queue);
		close(watch->fd);
		watch->fd = fresh;
	}
	read_lines(reader, watch->fd);
}

/* An echo that came before the pipe did has left a plain file. */
static void rescue_plain_file(const struct session_dir *dir, const char *queue)
{
	struct pipe_reader reader = { .dir = dir, .queue = queue };
	int fd = open_pipe(dir, queue);

	while (!read_lines(&reader, fd))
		;
	close(fd);
	unlinkat(dir->fd, queue, 0);
	buf_release(&reader.line);
}

void pipes_create(const struct session_dir *dir)
{
	for (size_t i = 0; i < COUNT_OF(queues); i++) {
		struct stat status;

		if (fstatat(dir->fd, queues[i], &status, AT_SYMLINK_NOFOLLOW) == 0 &&
		    S_ISREG(status.st_mode))
			rescue_plain_file(dir, queues[i]);
		if (mkfifoat(dir->fd, queues[i], 0600) < 0 && errno != EEXIST)
			die(EXIT_ERROR, "cannot make the %s pipe: %s", queues[i], strerror(errno));
	}
}

void pipes_open(struct pipes *pipes, const struct session_dir *dir)
{
	pipes_create(dir);
	for (size_t i = 0; i < COUNT_OF(queues); i++) {
		pipes->readers[i] = (struct pipe_reader){
			.watch = { .fd = open_pipe(dir, queues[i]),
				   .events = POLLIN,
				   .ready = on_ready },
			.dir = dir,
			.queue = queues[i],
		};
		reactor_add(&pipes->readers[i].watch);
	}
}

bool pipes_drain(struct pipes *pipes)
{
	bool rung = false;

	for (size_t i = 0; i < COUNT_OF(queues); i++) {
		read_lines(&pipes->readers[i], pipes->readers[i].watch.fd);
		rung |= pipes->readers[i].rung;
		pipes->readers[i].rung = false;
	}
	return rung;
}

void pipes_close(struct pipes *pipes)
{
	pipes_drain(pipes);
	for (size_t i = 0; i < COUNT_OF(queues); i++) {
		end_line(&pipes->readers[i]);
		spool_messages(&pipes->readers[i]);
		reactor_remove(&pipes->readers[i].watch);
		file_close(&pipes->readers[i].watch.fd);
		buf_release(&pipes->readers[i].line);
	}
}
