#include "pipes.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/utf8.h"

/* Reads in one go: more than any pipe holds, yet an endless writer can't starve the agent. */
enum { PIPE_SIZE = 64 * 1024, READS_MAX = 16 };

static const char *const queues[] = { SPOOL_STEER, SPOOL_FOLLOW_UP };

static void end_line(struct pipe_reader *reader)
{
	struct span text = utf8_skip_bom(buf_span(&reader->line));

	text.len -= text.len && text.data[text.len - 1] == '\r';
	if (reader->overlong)
		complain("dropped a line of over %d MiB from the %s pipe", MESSAGE_SIZE_MAX >> 20,
			 reader->queue);
	else if (span_trim(text).len && mailbox_add_text(reader->dir, reader->queue, text) < 0)
		complain("cannot queue a line from the %s pipe: %s; it was: %s", reader->queue,
			 strerror(errno), text.data);
	buf_clear(&reader->line);
	reader->stirred = true;
	reader->overlong = false;
}

/* True once every writer has gone. */
static bool read_lines(struct pipe_reader *reader, int fd)
{
	char bytes[PIPE_SIZE];
	ssize_t count = 1;

	for (int reads = 0; reads < READS_MAX && (count = read(fd, bytes, sizeof(bytes))) > 0;
	     reads++) {
		reader->stirred = true;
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
	return count == 0;
}

static int open_pipe(const struct session_dir *dir, const char *queue)
{
	int fd = openat(dir->fd, queue, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0)
		die(EXIT_ERROR, "cannot open the %s pipe: %s", queue, strerror(errno));
	return fd;
}

/* We keep no writing end open, so that a writer's close ends a line that lacks its newline.
 * The hang-up then stays until the pipe is opened anew: first, so that it never lacks a reader. */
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

void pipes_drain(struct pipes *pipes)
{
	for (size_t i = 0; i < COUNT_OF(queues); i++)
		read_lines(&pipes->readers[i], pipes->readers[i].watch.fd);
}

bool pipes_were_stirred(struct pipes *pipes)
{
	bool stirred = pipes->readers[0].stirred || pipes->readers[1].stirred;

	pipes->readers[0].stirred = pipes->readers[1].stirred = false;
	return stirred;
}

void pipes_close(struct pipes *pipes)
{
	pipes_drain(pipes);
	for (size_t i = 0; i < COUNT_OF(queues); i++) {
		end_line(&pipes->readers[i]);
		reactor_remove(&pipes->readers[i].watch);
		file_close(&pipes->readers[i].watch.fd);
		buf_release(&pipes->readers[i].line);
	}
}
