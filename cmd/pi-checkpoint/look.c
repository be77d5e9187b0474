#include "look.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/dirs.h"
#include "base/file.h"
#include "base/platform.h"

/* File times advance in ticks. Two changes within one tick get the same time. */
enum { FINE_TICK_MS = 50, COARSE_TICK_MS = 2000 };

static bool changed_just_now(const struct stat *status)
{
	int64_t changed_ms =
		(int64_t)status->st_ctim.tv_sec * 1000 + status->st_ctim.tv_nsec / 1000000;

	return clock_wall_ms() - changed_ms <
	       (status->st_ctim.tv_nsec ? FINE_TICK_MS : COARSE_TICK_MS);
}

static uint64_t hash_of_two(uint64_t a, uint64_t b)
{
	const uint64_t both[] = { a, b };

	return span_hash((struct span){ (const char *)both, sizeof(both) });
}

const char *look_absolute(const struct store *store, const char *path)
{
	return *path == '/' ? path : dirs_join(span_of(store->directory), path);
}

struct item look_recall(const struct item *known)
{
	struct item item = *known;

	item.unkept = !S_ISDIR(item.mode) && !item.blob;
	return item;
}

struct item look_describe(const struct store *store, const char *path, const struct stat *status,
			  const struct item *known)
{
	struct item item = { .path = path };
	uint64_t stamp = file_stamp(status);
	mode_t mode = status->st_mode;

	if (!S_ISREG(mode) && !S_ISLNK(mode) && !S_ISDIR(mode))
		return item;
	if (known && known->stamp == stamp) {
		item = look_recall(known);
		item.path = path;
		return item;
	}
	uint64_t birth = platform_birth_time(store->directory_fd, path);

	item.mode = mode;
	item.user = status->st_uid;
	item.group = status->st_gid;
	item.size = (uint64_t)status->st_size;
	item.identity = hash_of_two(status->st_ino, birth) << 1 | (birth ? IDENTITY_IS_UNIQUE : 0);
	item.modified_ns =
		(uint64_t)status->st_mtim.tv_sec * NS_A_SECOND + (uint64_t)status->st_mtim.tv_nsec;
	item.stamp = changed_just_now(status) ? 0 : stamp;
	item.unkept = !S_ISDIR(mode);
	return item;
}

bool look_is_older(const struct store *store, const char *path, int64_t time_ms)
{
	uint64_t birth = platform_birth_time(store->directory_fd, path);
	int64_t tick_ms = birth % NS_A_SECOND ? FINE_TICK_MS : COARSE_TICK_MS;
	struct stat status;

	return birth && (int64_t)(birth / 1000000) + tick_ms < time_ms &&
	       fstatat(store->directory_fd, path, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	       (S_ISDIR(status.st_mode) || status.st_nlink == 1);
}

bool look_is_at_output(const struct stat *status)
{
	static _Thread_local struct stat outputs[2];

	for (int i = 0; i < 2; i++)
		if ((outputs[i].st_mode || fstat(STDOUT_FILENO + i, &outputs[i]) == 0) &&
		    outputs[i].st_ino == status->st_ino && outputs[i].st_dev == status->st_dev)
			return true;
	return false;
}

char *look_for_obstacle(const struct store *store, const char *path)
{
	char *parent = xstrdup(path);
	struct stat status;

	for (char *slash = parent; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		if (fstatat(store->directory_fd, parent, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
		    !S_ISDIR(status.st_mode))
			return parent;
	}
	free(parent);
	return NULL;
}

struct item look_at(const struct store *store, const char *path, const struct item *known)
{
	struct stat status;

	if (look_for_obstacle(store, path) ||
	    fstatat(store->directory_fd, path, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return (struct item){ .path = path };
	return look_describe(store, path, &status, known);
}

static void store_link(struct store *store, struct item *item)
{
	char target[PATH_MAX];
	ssize_t len = readlinkat(store->directory_fd, item->path, target, sizeof(target));

	if (len >= 0)
		item->blob = store_add_bytes(store, (struct span){ target, (size_t)len });
}

void look_store_file_or_folder(struct store *store, struct item *item)
{
	int fd = openat(store->directory_fd, item->path,
			O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct buf attributes = { 0 };
	struct stat status;

	if (fd >= 0 && S_ISREG(item->mode) && fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
		item->blob = store_add_file(store, fd, (uint64_t)status.st_size);
	platform_read_attributes(fd, &attributes);
	if (attributes.len)
		item->attributes = store_add_bytes(store, buf_span(&attributes));
	file_close(&fd);
}

void look_store(struct store *store, struct item *item)
{
	if (!item->unkept || S_ISDIR(item->mode))
		return;
	if (S_ISLNK(item->mode))
		store_link(store, item);
	else
		look_store_file_or_folder(store, item);
	item->unkept = !item->blob;
}
