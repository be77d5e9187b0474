#include "session/spool.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/options.h"
#include "base/platform.h"
#include "proc/record.h"

#define SPOOL "spool"

static int open_spool(const struct session_dir *dir)
{
	return openat(dir->fd, SPOOL, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

const char *spool_kind(const char *name)
{
	const char *dot = strrchr(name, '.');
	return dot && dot > name ? dot + 1 : "";
}

/* The first spool of a session also makes sure of the folders above it. */
static int make_spool(const struct session_dir *dir)
{
	if (mkdirat(dir->fd, SPOOL, 0700) < 0)
		return errno == EEXIST ? 0 : -1;
	int parent = openat(dir->fd, "..", O_RDONLY | O_CLOEXEC);
	if (parent >= 0)
		fsync(parent);
	file_close(&parent);
	return fsync(dir->fd);
}

/* One past the newest item, and no earlier than now, so a clock set back can't reorder them.
 * Removes the drafts of killed writers on the way: under the lock there are no others. */
static uint64_t next_sequence(DIR *spool)
{
	uint64_t next = (uint64_t)clock_wall_ms();

	for (struct dirent *entry; (entry = readdir(spool));) {
		uint64_t sequence = strtoull(entry->d_name, NULL, 10);
		if (sequence >= next)
			next = sequence + 1;
		if (span_starts_with(span_of(entry->d_name), ".draft"))
			unlinkat(dirfd(spool), entry->d_name, 0);
	}
	return next;
}

static DIR *read_spool(const struct session_dir *dir)
{
	int fd = open_spool(dir);
	DIR *spool = fd < 0 ? NULL : fdopendir(fd);

	if (!spool)
		file_close(&fd);
	return spool;
}

int spool_add(const struct session_dir *dir, const char *kind, struct span content)
{
	int result = -1;
	uint32_t salt;
	char name[64];

	if (lock_wait(dir->lock_fd, LOCK_SPOOL) < 0)
		return -1;
	DIR *spool = make_spool(dir) == 0 ? read_spool(dir) : NULL;
	if (spool) {
		platform_random(&salt, sizeof(salt));
		snprintf(name, sizeof(name), "%015" PRIu64 "-%08" PRIx32 ".%s",
			 next_sequence(spool), salt, kind);
		result = file_replace_at(dirfd(spool), name, content, true);
		int failure = errno;
		closedir(spool);
		errno = failure;
	}
	lock_release(dir->lock_fd, LOCK_SPOOL);
	return result;
}

static int by_name(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void collect(DIR *spool, const char *kinds, struct list *names)
{
	for (struct dirent *entry; (entry = readdir(spool));)
		if (options_is_choice(kinds, spool_kind(entry->d_name)))
			list_add(names, xstrdup(entry->d_name));
	if (names->count)
		qsort(names->items, names->count, sizeof(*names->items), by_name);
}

json_t *spool_list(const struct session_dir *dir, const char *kinds)
{
	struct list first = { 0 }, second = { 0 };
	DIR *spool = read_spool(dir);

	if (!spool)
		return dir->fd < 0 || errno == ENOENT ? json_array() : NULL;
	/* A scan may miss an item added meanwhile, yet see a later one. A second scan sees all that
	 * is no newer than the first one's newest; locking would let a stopped pusher stall us. */
	collect(spool, kinds, &first);
	if (first.count) {
		rewinddir(spool);
		collect(spool, kinds, &second);
	}
	closedir(spool);
	json_t *listed = json_array();
	for (size_t i = 0; i < second.count; i++) {
		if (strcmp(second.items[i], first.items[first.count - 1]) <= 0)
			json_array_append_new(listed, json_text(span_of(second.items[i])));
		free((char *)second.items[i]);
	}
	for (size_t i = 0; i < first.count; i++)
		free((char *)first.items[i]);
	list_release(&first);
	list_release(&second);
	return listed;
}

int spool_read(const struct session_dir *dir, const char *name, struct buf *content)
{
	char *path = xformat(SPOOL "/%s", name);
	int fd = openat(dir->fd, path, O_RDONLY | O_CLOEXEC);
	int result = fd < 0 ? -1 : file_read_all(fd, content, SIZE_MAX / 2);

	file_close(&fd);
	free(path);
	return result;
}

int spool_remove(const struct session_dir *dir, const char *name)
{
	if (strchr(name, '/')) {
		errno = EINVAL;
		return -1;
	}
	char *path = xformat(SPOOL "/%s", name);
	int result = unlinkat(dir->fd, path, 0);
	free(path);
	return result;
}

long spool_count_messages(const struct session_dir *dir)
{
	json_t *names = spool_list(dir, SPOOL_QUEUES);
	long count = names ? (long)json_array_size(names) : -1;

	json_decref(names);
	return count;
}
