#define _GNU_SOURCE
#if defined(__linux__) && !defined(PI_POSIX)
#define USE_LINUX
#endif

#include "base/platform.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <unistd.h>

#ifdef USE_LINUX
#include <glob.h>
#include <limits.h>
#include <linux/stat.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#endif

#include "base/pairs.h"
#include "base/path.h"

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

bool platform_group_uses_terminal(pid_t group)
{
	int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	bool found = terminal >= 0;

	if (found)
		close(terminal);
#ifdef USE_LINUX
	glob_t open_files;

	if (!found || glob("/proc/[0-9]*/fd/*", GLOB_NOSORT, NULL, &open_files) != 0)
		return found;
	found = false;
	for (char **path = open_files.gl_pathv; *path && !found; path++) {
		char target[sizeof("/dev/tty") + 1] = "";

		found = getpgid((pid_t)strtol(*path + strlen("/proc/"), NULL, 10)) == group &&
			readlink(*path, target, sizeof(target) - 1) > 0 &&
			!strcmp(target, "/dev/tty");
	}
	globfree(&open_files);
#else
	(void)group;
#endif
	return found;
}

#ifdef USE_LINUX
/* 0 if there is none. */
static long find_ancestor(const char *program)
{
	char path[64], line[128];

	for (long pid = getppid(); pid > 0;) {
		snprintf(path, sizeof(path), "/proc/%ld/stat", pid);
		int fd = open(path, O_RDONLY | O_CLOEXEC);
		ssize_t count = fd < 0 ? 0 : read(fd, line, sizeof(line) - 1);

		if (fd >= 0)
			close(fd);
		line[count > 0 ? count : 0] = '\0'; /* PID (NAME) STATE PARENT ... */
		const char *name = strchr(line, '('), *name_end = strrchr(line, ')');

		if (!name || !name_end)
			return 0;
		if (span_is((struct span){ name + 1, (size_t)(name_end - name - 1) }, program))
			return pid;
		pid = strtol(name_end + strlen(") S "), NULL, 10);
	}
	return 0;
}

char *platform_find_ancestors_file(const char *program, const char *name)
{
	long ancestor = find_ancestor(program);
	char pattern[64], target[PATH_MAX];
	glob_t open_files;

	snprintf(pattern, sizeof(pattern), "/proc/%ld/fd/*", ancestor);
	if (!ancestor || glob(pattern, 0, NULL, &open_files) != 0)
		return NULL;
	char *ending = xformat("/%s (deleted)", name), *found = NULL;

	for (char **link = open_files.gl_pathv; *link && !found; link++) {
		ssize_t len = readlink(*link, target, sizeof(target));

		if (len > 0 && span_find((struct span){ target, (size_t)len }, span_of(ending)))
			found = strdup(*link);
	}
	free(ending);
	globfree(&open_files);
	return found;
}
#else
char *platform_find_ancestors_file(const char *program, const char *name)
{
	(void)program, (void)name;
	return NULL;
}
#endif

bool platform_pipe_holds_bytes(int fd)
{
	int count = 0;
	return ioctl(fd, FIONREAD, &count) == 0 && count > 0;
}

uint64_t platform_birth_time(int dir_fd, const char *path)
{
#ifdef USE_LINUX
	struct statx status;

	/* By its number, since not every C library has the call. */
	if (syscall(SYS_statx, dir_fd, path, AT_SYMLINK_NOFOLLOW, STATX_BTIME, &status) == 0 &&
	    (status.stx_mask & STATX_BTIME))
		return (uint64_t)status.stx_btime.tv_sec * 1000000000 + status.stx_btime.tv_nsec;
#endif
	(void)dir_fd;
	(void)path;
	return 0;
}

void platform_return_memory(void)
{
#if defined(USE_LINUX) && defined(__GLIBC__)
	malloc_trim(0);
#endif
}

void platform_random(void *bytes, size_t count)
{
	if (getentropy(bytes, count) < 0)
		abort();
}

#ifdef USE_LINUX
int platform_read_attributes(int fd, struct buf *out)
{
	static char names[64 * 1024], value[64 * 1024]; /* the kernel's limits */
	ssize_t len = flistxattr(fd, names, sizeof(names));

	for (const char *name = names; len > 0 && name < names + len; name += strlen(name) + 1) {
		ssize_t size = fgetxattr(fd, name, value, sizeof(value));

		if (size < 0)
			return -1;
		/* Any write takes a program's capabilities away. */
		if (strcmp(name, "security.capability") != 0)
			pairs_add(out, name, (struct span){ value, (size_t)size });
	}
	return len < 0 && errno != ENOTSUP ? -1 : 0;
}

int platform_write_attributes(int fd, struct span attributes)
{
	struct span value;
	int result = 0;

	fremovexattr(fd, "system.posix_acl_access"); /* which it may have from its folder */
	for (const char *name; pairs_next(&attributes, &name, &value);)
		result |= fsetxattr(fd, name, value.data, value.len, 0);
	return result;
}
#else
int platform_read_attributes(int fd, struct buf *out)
{
	(void)fd, (void)out;
	return 0;
}

int platform_write_attributes(int fd, struct span attributes)
{
	(void)fd, (void)attributes;
	return 0;
}
#endif

int platform_copy_attributes(int from, int to)
{
	struct buf attributes = { 0 };
	int result = platform_read_attributes(from, &attributes) < 0
			     ? -1
			     : platform_write_attributes(to, buf_span(&attributes));

	buf_release(&attributes);
	return result;
}

bool platform_is_plain_file(const struct dirent *entry)
{
#ifdef USE_LINUX
	return entry->d_type == DT_REG;
#else
	(void)entry;
	return false;
#endif
}

int platform_pipe(int fds[2])
{
	return pipe2(fds, O_CLOEXEC);
}

void platform_close_from(int first)
{
#ifdef USE_LINUX
	if (syscall(SYS_close_range, first, ~0U, 0) == 0)
		return;
#endif
	long limit = sysconf(_SC_OPEN_MAX);
	for (int fd = first; fd < (limit < 0 || limit > 4096 ? 4096 : limit); fd++)
		close(fd);
}

char *platform_own_path(const char *argv0)
{
#ifdef USE_LINUX
	char path[4096] = "";
	if (readlink("/proc/self/exe", path, sizeof(path) - 1) > 0)
		return strdup(path);
#endif
	char *found = path_find_program(argv0), *real = found ? realpath(found, NULL) : NULL;

	free(found);
	return real;
}

void platform_name_process(const char *name)
{
#ifdef USE_LINUX
	prctl(PR_SET_NAME, name);
#else
	(void)name;
#endif
}

int platform_reopen_for_writing(int fd)
{
#ifdef USE_LINUX
	char path[32];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
#else
	(void)fd;
	return -1;
#endif
}

int platform_open_cwd(void)
{
#ifdef USE_LINUX
	return open(".", O_PATH | O_CLOEXEC);
#else
	return open(".", O_RDONLY | O_CLOEXEC);
#endif
}

pid_t platform_start_process(void (*start)(void *), void *context)
{
#ifdef USE_LINUX
	pid_t pid = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
#else
	pid_t pid = fork();
#endif
	if (pid == 0)
		start(context); /* NOLINT(clang-analyzer-unix.Vfork): it keeps vfork's rules */
	return pid;
}
