#include "base/output.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"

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

void output_line(struct buf *line)
{
	buf_add_char(line, '\n');
	if (file_write_all(STDOUT_FILENO, buf_span(line)) < 0)
		output_failed(errno);
	buf_release(line);
}
