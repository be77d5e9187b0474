#include "base/program.h"

#include <fcntl.h>
#include <jansson.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/platform.h"
#include "base/utf8.h"

static const char *own_argv0 = "";

void program_start(const char *name, const char *argv0)
{
	alloc_program_name = name;
	own_argv0 = argv0;
	/* Otherwise the next file opened, a session perhaps, would receive our output. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
			exit(EXIT_ERROR);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	json_set_alloc_funcs(xmalloc, free);
}

const char *program_name(void)
{
	return alloc_program_name;
}

char *program_toolkit_path(const char *name)
{
	char *self = platform_own_path(own_argv0);
	char *path = self ? xformat("%s/%s", dirname(self), name) : NULL;

	free(self);
	if (path && access(path, X_OK) == 0)
		return path;
	free(path);
	return xstrdup(name);
}

static void say(const char *format, va_list args)
{
	struct buf message = { 0 };
	struct buf line = { 0 };

	buf_vprintf(&message, format, args);
	buf_printf(&line, "%s: ", program_name());
	utf8_add_printable(&line, span_trim(buf_span(&message)));
	buf_add_char(&line, '\n');
	file_write_all(STDERR_FILENO, buf_span(&line));
	buf_release(&message);
	buf_release(&line);
}

void complain(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	say(format, args);
	va_end(args);
}

void die(int status, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	say(format, args);
	va_end(args);
	/* Not exit(), whose leak check in a sanitized build would blame whatever was in use. */
	fflush(stdout);
	_exit(status);
}
