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

#define SPOOL "spool"

const char *spool_kind(const char *name)
{
	const char *dot = strrchr(name, '.');
	return dot && dot > name ? dot + 1 : "";
}

/* A new spool is durable only once the two folders above it are synced. */
static int make_spool(const struct session_dir *dir)
{
	if (mkdirat(dir->fd, SPOOL, 0700) < 0)
		return errno == EEXIST ? 0 : -1;
	file_sync_folder(dir->fd, "..");
	return fsync(dir->fd);
}

static DIR *open_spool(const struct session_dir *dir)
{
	int fd = openat(dir->fd, SPOOL, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *spool = fd < 0 ? NULL : fdopendir(fd);

	if (!spool)
		file_close(&fd);
	return spool;
}

/* `sweep` needs LOCK_SPOOL, under which any draft is one that a killed writer left. */
static uint64_t newest_sequence(DIR *spool, bool sweep)
{
	uint64_t newest = 0;

	for (struct dirent *entry; (entry = readdir(spool));) {
		uint64_t sequence = strtoull(entry->d_name, NULL, 10);
		if (sequence > newest)
			newest = sequence;
		if (sweep && span_starts_with(span_of(entry->d_name), ".draft"))
			unlinkat(dirfd(spool), entry->d_name, 0);
	}
	return newest;
}

static size_t write_items(DIR *spool, const char *kind, struct span items, bool item_per_line)
{
	/* Past the newest item even if the clock was set back, so that names keep their order. */
	uint64_t now = (uint64_t)clock_wall_ms(), newest = newest_sequence(spool, true);
	uint64_t first = newest < now ? now : newest + 1;
	size_t count = 0;
	uint32_t salt;
	char name[64];

	platform_random(&salt, sizeof(salt));
	for (struct span item = items; item_per_line ? span_next_line(&items, &item) : !count;
	     count++) {
		snprintf(name, sizeof(name), "%015" PRIu64 "-%08" PRIx32 ".%s", first + count, salt,
			 kind);
		if (file_replace_at(dirfd(spool), name, item, true) < 0)
			break;
	}
	return count;
}

size_t spool_add(const struct session_dir *dir, const char *kind, struct span messages)
{
	if (lock_wait(dir->lock_fd, LOCK_SPOOL) < 0)
		return 0;
	DIR *spool = make_spool(dir) == 0 ? open_spool(dir) : NULL;
	size_t count =
		spool ? write_items(spool, kind, messages, options_is_choice(SPOOL_QUEUES, kind))
		      : 0;
	int failure = errno;

	if (spool)
		closedir(spool);
	lock_release(dir->lock_fd, LOCK_SPOOL);
	if (count)
		session_dir_ring(dir, WAKE_PIPE);
	errno = failure;
	return count;
}

static int by_name(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

json_t *spool_list(const struct session_dir *dir, const char *kinds)
{
	struct list names = { 0 };
	DIR *spool = open_spool(dir);

	if (!spool)
		return dir->fd < 0 || errno == ENOENT ? json_array() : NULL;
	/* One scan could miss an item that is added meanwhile, yet see a later one. A second scan
	 * sees every item up to the first one's newest. A lock would let a stopped pusher stall us.
	 */
	uint64_t newest = newest_sequence(spool, false);
	rewinddir(spool);
	for (struct dirent *entry; (entry = readdir(spool));)
		if (options_is_choice(kinds, spool_kind(entry->d_name)) &&
		    strtoull(entry->d_name, NULL, 10) <= newest)
			list_add(&names, xstrdup(entry->d_name));
	closedir(spool);
	if (names.count)
		qsort(names.items, names.count, sizeof(*names.items), by_name);
	json_t *listed = json_array();
	for (size_t i = 0; i < names.count; i++) {
		json_array_append_new(listed, json_text(span_of(names.items[i])));
		free((char *)names.items[i]);
	}
	list_release(&names);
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
	char *path = xformat(SPOOL "/%s", name);
	bool gone = strchr(name, '/') || unlinkat(dir->fd, path, 0) == 0 || errno == ENOENT;

	free(path);
	return gone ? 0 : -1;
}

int spool_clear(const struct session_dir *dir, const char *kinds)
{
	json_t *names = spool_list(dir, kinds);
	int result = names ? 0 : -1;

	for (size_t i = 0; result == 0 && i < json_array_size(names); i++)
		result = spool_remove(dir, json_string_value(json_array_get(names, i)));
	json_decref(names);
	return result;
}

long spool_count_messages(const struct session_dir *dir)
{
	json_t *names = spool_list(dir, SPOOL_QUEUES);
	long count = names ? (long)json_array_size(names) : -1;

	json_decref(names);
	return count;
}
