#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_SIZE = 64 * 1024 };

bool file_can_retry(int fd, short events)
{
	if (errno == EAGAIN)
		return poll(&(struct pollfd){ .fd = fd, .events = events }, 1, -1) >= 0 ||
		       errno == EINTR;
	return errno == EINTR;
}

int file_read_all(int fd, struct buf *out, size_t limit)
{
	for (size_t start = out->len; out->len - start <= limit;) {
		ssize_t count = read(fd, buf_reserve(out, READ_SIZE), READ_SIZE);
		if (count == 0)
			return 0;
		if (count > 0)
			buf_set_len(out, out->len + (size_t)count);
		else if (!file_can_retry(fd, POLLIN))
			return -1;
	}
	errno = EFBIG;
	return -1;
}

static struct {
	bool (*wait)(int fd, void *context);
	void *context;
} waiter;

void file_wait_with(bool (*wait)(int fd, void *context), void *context)
{
	waiter.wait = wait;
	waiter.context = context;
}

static int read_pipe(int fd, struct buf *out, size_t limit)
{
	for (size_t start = out->len; out->len - start <= limit;) {
		if (!waiter.wait(fd, waiter.context)) {
			errno = EINTR;
			return -1;
		}
		ssize_t count = read(fd, buf_reserve(out, READ_SIZE), READ_SIZE);
		if (count == 0 || (count < 0 && errno != EAGAIN))
			return (int)count;
		buf_set_len(out, out->len + (count > 0 ? (size_t)count : 0));
	}
	errno = EFBIG;
	return -1;
}

int file_read(const char *path, struct buf *out, size_t limit)
{
	struct stat status;
	bool waits = waiter.wait && stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
	int fd = open(path, O_RDONLY | O_CLOEXEC | (waits ? O_NONBLOCK : 0));
	int result = fd < 0  ? -1
		     : waits ? read_pipe(fd, out, limit)
			     : file_read_all(fd, out, limit);

	file_close(&fd);
	return result;
}

int file_write_all(int fd, struct span bytes)
{
	while (bytes.len) {
		ssize_t count = write(fd, bytes.data, bytes.len);
		if (count >= 0)
			bytes = span_from(bytes, (size_t)count);
		else if (!file_can_retry(fd, POLLOUT))
			return -1;
	}
	return 0;
}

int file_make_dirs(const char *path, mode_t mode)
{
	if (mkdir(path, mode) == 0 || errno == EEXIST)
		return 0;
	if (errno != ENOENT || file_make_parent_dirs(path, mode) < 0)
		return -1;
	return mkdir(path, mode) == 0 || errno == EEXIST ? 0 : -1;
}

int file_make_parent_dirs(const char *path, mode_t mode)
{
	const char *slash = strrchr(path, '/');

	if (!slash || slash == path)
		return 0;
	char *parent = span_copy((struct span){ path, (size_t)(slash - path) });
	int result = file_make_dirs(parent, mode);
	free(parent);
	return result;
}

int file_replace_at(int dir_fd, const char *name, struct span content, bool durable)
{
	char draft[32];

	snprintf(draft, sizeof(draft), ".draft.%ld", (long)getpid());
	int fd = openat(dir_fd, draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (fd < 0)
		return -1;
	bool done = file_write_all(fd, content) == 0 && (!durable || fsync(fd) == 0) &&
		    renameat(dir_fd, draft, dir_fd, name) == 0 && (!durable || fsync(dir_fd) == 0);
	int failure = errno;
	close(fd);
	if (!done)
		unlinkat(dir_fd, draft, 0);
	errno = failure;
	return done ? 0 : -1;
}

/* It uses ctime, because a program can set mtime back. */
uint64_t file_stamp(const struct stat *status)
{
	const uint64_t facts[] = { status->st_ino, (uint64_t)status->st_size,
				   (uint64_t)status->st_ctim.tv_sec,
				   (uint64_t)status->st_ctim.tv_nsec };

	return span_hash((struct span){ (const char *)facts, sizeof(facts) });
}

int file_sync_folder(int dir_fd, const char *path)
{
	int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC);
	int result = fd < 0 ? -1 : fsync(fd);

	file_close(&fd);
	return result;
}

bool file_is_folder(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

void file_close(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

static void remove_at(int parent, const char *name)
{
	if (unlinkat(parent, name, 0) == 0 || errno == ENOENT)
		return;
	/* Package managers leave folders that their owner can't write. */
	if (fchmodat(parent, name, S_IRWXU, AT_SYMLINK_NOFOLLOW) < 0 && errno != EOPNOTSUPP)
		return;
	int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);

	for (const struct dirent *entry; folder && (entry = readdir(folder));)
		if (!is_one_of(entry->d_name, ".|.."))
			remove_at(fd, entry->d_name);
	if (folder)
		closedir(folder);
	unlinkat(parent, name, AT_REMOVEDIR);
}

void file_remove_tree(const char *path)
{
	remove_at(AT_FDCWD, path);
}

bool file_is_same(const char *a, const char *b)
{
	struct stat first, second;

	return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}
