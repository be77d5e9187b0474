#if defined(__linux__) && !defined(PI_POSIX)
#define USE_LINUX
#define _GNU_SOURCE
#endif

#include "base/platform.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <unistd.h>

static void close_each_from(int first)
{
	long limit = sysconf(_SC_OPEN_MAX);

	for (int fd = first; fd < (limit < 0 || limit > 4096 ? 4096 : limit); fd++)
		close(fd);
}

static char *path_of_argv0(const char *argv0)
{
	return strchr(argv0, '/') ? realpath(argv0, NULL) : NULL;
}

void platform_terminal_size(int fd, int *columns, int *rows)
{
	struct winsize size = { 0 };

	ioctl(fd, TIOCGWINSZ, &size);
	*columns = size.ws_col;
	*rows = size.ws_row;
}

int platform_take_terminal(int fd)
{
	return ioctl(fd, TIOCSCTTY, 0);
}

bool platform_pipe_holds_bytes(int fd)
{
	int count = 0;
	return ioctl(fd, FIONREAD, &count) == 0 && count > 0;
}

void platform_random(void *bytes, size_t count)
{
	if (getentropy(bytes, count) < 0)
		abort();
}

#ifdef USE_LINUX

#include <sys/prctl.h>
#include <sys/syscall.h>

int platform_pipe(int fds[2])
{
	return pipe2(fds, O_CLOEXEC);
}

void platform_close_from(int first)
{
	if (syscall(SYS_close_range, first, ~0U, 0) < 0)
		close_each_from(first);
}

char *platform_own_path(const char *argv0)
{
	char path[4096] = "";
	return readlink("/proc/self/exe", path, sizeof(path) - 1) > 0 ? strdup(path)
								      : path_of_argv0(argv0);
}

void platform_name_process(const char *name)
{
	prctl(PR_SET_NAME, name);
}

int platform_reopen_for_writing(int fd)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

int platform_open_cwd(void)
{
	return open(".", O_PATH | O_CLOEXEC);
}

const char *platform_find_bytes(const char *bytes, size_t len, const char *needle,
				size_t needle_len)
{
	return memmem(bytes, len, needle, needle_len);
}

pid_t platform_start_process(void (*start)(void *), void *context)
{
	pid_t pid = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
	if (pid == 0)
		start(context); /* NOLINT(clang-analyzer-unix.Vfork): it keeps vfork's rules */
	return pid;
}

#else

int platform_pipe(int fds[2])
{
	if (pipe(fds) < 0)
		return -1;
	fcntl(fds[0], F_SETFD, FD_CLOEXEC);
	fcntl(fds[1], F_SETFD, FD_CLOEXEC);
	return 0;
}

void platform_close_from(int first)
{
	close_each_from(first);
}

char *platform_own_path(const char *argv0)
{
	return path_of_argv0(argv0);
}

void platform_name_process(const char *name)
{
	(void)name;
}

int platform_reopen_for_writing(int fd)
{
	(void)fd;
	return -1;
}

int platform_open_cwd(void)
{
	return open(".", O_RDONLY | O_CLOEXEC);
}

const char *platform_find_bytes(const char *bytes, size_t len, const char *needle,
				size_t needle_len)
{
	for (size_t at = 0; at + needle_len <= len; at++)
		if (bytes[at] == needle[0] && !memcmp(bytes + at, needle, needle_len))
			return bytes + at;
	return NULL;
}

pid_t platform_start_process(void (*start)(void *), void *context)
{
	pid_t pid = fork();
	if (pid == 0)
		start(context);
	return pid;
}

#endif
