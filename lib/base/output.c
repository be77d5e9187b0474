#include "base/output.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/utf8.h"

void output_failed(int error)
{
	if (error == EPIPE)
		exit(EXIT_SIGNAL_BASE + SIGPIPE);
	die(EXIT_ERROR, "cannot write to standard output: %s", strerror(error));
}

void output_check(int error)
{
	if (error && error != EPIPE)
		output_failed(error);
}

int output_write(int fd, struct span text)
{
	struct buf escaped = { 0 };

	if (!isatty(fd))
		return file_write_all(fd, text);
	utf8_add_escaped(&escaped, text);
	int result = file_write_all(fd, buf_span(&escaped));
	buf_release(&escaped);
	return result;
}

void output_line(struct buf *line)
{
	buf_add_char(line, '\n');
	if (output_write(STDOUT_FILENO, buf_span(line)) < 0)
		output_failed(errno);
	buf_release(line);
}
