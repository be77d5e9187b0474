#include "guard/ancestor.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"

#define OFFER_NAME "pi-accounts"

void ancestor_offer(const struct session_dir *dir, struct span text)
{
	static int fd = -1;

	if (fd < 0 && text.len) {
		fd = openat(dir->fd, OFFER_NAME, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
		unlinkat(dir->fd, OFFER_NAME, 0);
	}
	if (fd >= 0 &&
	    (pwrite(fd, text.data, text.len, 0) < 0 || ftruncate(fd, (off_t)text.len) < 0))
		file_close(&fd);
}

/* 0 if there is none. */
static long nearest_agent(void)
{
	char path[64], line[128];

	for (long pid = getppid(); pid > 0;) {
		snprintf(path, sizeof(path), "/proc/%ld/stat", pid);
		int fd = open(path, O_RDONLY | O_CLOEXEC);
		ssize_t count = fd < 0 ? 0 : read(fd, line, sizeof(line) - 1);

		file_close(&fd);
		line[count > 0 ? count : 0] = '\0'; /* PID (NAME) STATE PARENT ... */
		if (strstr(line, " (pi-loop) "))
			return pid;
		const char *name_end = strrchr(line, ')');
		pid = name_end ? strtol(name_end + strlen(") S "), NULL, 10) : 0;
	}
	return 0;
}

void ancestor_read_offer(struct buf *text)
{
	long agent = nearest_agent();
	char pattern[64], target[PATH_MAX];
	glob_t open_files;

	snprintf(pattern, sizeof(pattern), "/proc/%ld/fd/*", agent);
	if (!agent || glob(pattern, 0, NULL, &open_files) != 0)
		return;
	for (char **link = open_files.gl_pathv; *link; link++) {
		ssize_t len = readlink(*link, target, sizeof(target));

		if (len > 0 && span_find((struct span){ target, (size_t)len },
					 span_of("/" OFFER_NAME " (deleted)")))
			file_read(*link, text, FILE_SIZE_MAX);
	}
	globfree(&open_files);
}
