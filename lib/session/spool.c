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
#include "base/list.h"
#include "base/platform.h"
#include "session/presence.h"

static bool failed(const struct session_dir *dir, const char *verb, const char *name,
		   struct buf *error)
{
	buf_printf(error, "cannot %s %s/" DIR_SPOOL "/%s: %s", verb, dir->path, name,
		   strerror(errno));
	return false;
}

const char *spool_kind(const char *name)
{
	const char *dot = strrchr(name, '.');
	return dot && dot > name ? dot + 1 : "";
}

static DIR *open_folder(const struct session_dir *dir, const char *name)
{
	int fd = openat(dir->fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);

	if (!folder)
		file_close(&fd);
	return folder;
}

/* A new folder is durable only once the two above it are synced. */
static DIR *make_folder(const struct session_dir *dir, const char *name)
{
	if (mkdirat(dir->fd, name, 0700) < 0)
		return errno == EEXIST ? open_folder(dir, name) : NULL;
	file_sync_folder(dir->fd, "..");
	return fsync(dir->fd) == 0 ? open_folder(dir, name) : NULL;
}

/* `sweep` needs presence_lock_spool(), under which any draft is one that a killed writer left. */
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

/* Past the newest item even if the clock was set back, so that names keep their order. */
static uint64_t next_sequence(DIR *spool)
{
	uint64_t now = (uint64_t)clock_wall_ms(), newest = newest_sequence(spool, true);

	return newest < now ? now : newest + 1;
}

static void name_item(char name[SPOOL_NAME_SIZE], uint64_t sequence, const char *mark,
		      const char *kind)
{
	uint32_t salt;

	platform_random(&salt, sizeof(salt));
	snprintf(name, SPOOL_NAME_SIZE, "%015" PRIu64 "-%08" PRIx32 "%s%s", sequence, salt, mark,
		 kind);
}

static DIR *begin_adding(const struct session_dir *dir)
{
	return presence_lock_spool(dir) ? make_folder(dir, DIR_SPOOL) : NULL;
}

static void end_adding(const struct session_dir *dir, DIR *spool, bool added)
{
	int failure = errno;

	if (spool)
		closedir(spool);
	presence_unlock_spool(dir);
	if (added)
		session_dir_ring(dir, WAKE_PIPE);
	errno = failure;
}

size_t spool_add(const struct session_dir *dir, const char *kind, struct span messages)
{
	bool item_per_line = is_one_of(kind, SPOOL_QUEUES);
	DIR *spool = begin_adding(dir);
	uint64_t first = spool ? next_sequence(spool) : 0;
	char name[SPOOL_NAME_SIZE];
	size_t count = 0;

	for (struct span item = messages;
	     spool && (item_per_line ? span_next_line(&messages, &item) : !count); count++) {
		name_item(name, first + count, ".", kind);
		if (file_replace_at(dirfd(spool), name, item, true) < 0)
			break;
	}
	end_adding(dir, spool, count);
	return count;
}

/* The message is staged beside its key, the key is linked to the item's name, and the message moves
 * into the spool. Only that link commits, and whoever finds it can finish the move, which happens
 * once. */
static bool add_once(int spool, int keys, const char *key, struct span message,
		     char name[SPOOL_NAME_SIZE])
{
	char link[2 * SPOOL_KEY_MAX + 1] = "", staged[sizeof(link) + sizeof(".new")];

	for (size_t i = 0; key[i] && i < SPOOL_KEY_MAX; i++)
		snprintf(link + 2 * i, 3, "%02x", (unsigned char)key[i]);
	snprintf(staged, sizeof(staged), "%s.new", link);
	ssize_t known_len = readlinkat(keys, link, name, SPOOL_NAME_SIZE - 1);
	if (known_len >= 0)
		name[known_len] = '\0';
	else if (errno != ENOENT || file_replace_at(keys, staged, message, true) < 0 ||
		 symlinkat(name, keys, link) < 0)
		return false;
	if (strchr(name, '/')) { /* not a link of ours */
		errno = EINVAL;
		return false;
	}
	if (fsync(keys) < 0)
		return false;
	return (renameat(keys, staged, spool, name) == 0 || errno == ENOENT) && fsync(spool) == 0;
}

bool spool_add_awaited(const struct session_dir *dir, const char *queue, struct span message,
		       const char *key, char name[SPOOL_NAME_SIZE])
{
	DIR *spool = begin_adding(dir);
	DIR *keys = spool && key ? make_folder(dir, DIR_KEYS) : NULL;
	bool added = false;

	if (spool)
		name_item(name, next_sequence(spool), SPOOL_AWAITED, queue);
	if (keys) {
		added = add_once(dirfd(spool), dirfd(keys), key, message, name);
		closedir(keys);
	} else if (spool && !key) {
		added = file_replace_at(dirfd(spool), name, message, true) == 0;
	}
	end_adding(dir, spool, added && spool_has(dir, name));
	return added;
}

bool spool_has(const struct session_dir *dir, const char *name)
{
	char *path = xformat(DIR_SPOOL "/%s", name);
	bool there = faccessat(dir->fd, path, F_OK, 0) == 0;

	free(path);
	return there;
}

json_t *spool_list(const struct session_dir *dir, const char *kinds, struct buf *error)
{
	struct list names = { 0 };
	DIR *spool = open_folder(dir, DIR_SPOOL);

	if (!spool)
		return dir->fd < 0 || errno == ENOENT || failed(dir, "read", "", error)
			       ? json_array()
			       : NULL;
	/* One scan could miss an item that is added meanwhile, yet see a later one. A second scan
	 * sees all up to the first one's newest. A lock would let a stopped sender stall us. */
	uint64_t newest = newest_sequence(spool, false);
	rewinddir(spool);
	for (struct dirent *entry; (entry = readdir(spool));)
		if (is_one_of(spool_kind(entry->d_name), kinds) &&
		    strtoull(entry->d_name, NULL, 10) <= newest)
			list_add(&names, xstrdup(entry->d_name));
	closedir(spool);
	list_sort(&names);
	json_t *listed = json_array();
	for (size_t i = 0; i < names.count; i++)
		json_array_append_new(listed, json_text(span_of(names.items[i])));
	list_release_with_items(&names);
	return listed;
}

bool spool_read(const struct session_dir *dir, const char *name, struct buf *content,
		struct buf *error)
{
	char *path = xformat(DIR_SPOOL "/%s", name);
	int fd = openat(dir->fd, path, O_RDONLY | O_CLOEXEC);
	bool was_read =
		(fd < 0 ? errno == ENOENT : file_read_all(fd, content, SIZE_MAX / 2) == 0) ||
		failed(dir, "read", name, error);

	file_close(&fd);
	free(path);
	return was_read;
}

bool spool_remove(const struct session_dir *dir, const char *name, struct buf *error)
{
	char *path = xformat(DIR_SPOOL "/%s", name);
	bool gone = strchr(name, '/') || unlinkat(dir->fd, path, 0) == 0 || errno == ENOENT ||
		    failed(dir, "remove", name, error);

	free(path);
	return gone;
}

bool spool_clear(const struct session_dir *dir, const char *kinds, struct buf *error)
{
	json_t *names = spool_list(dir, kinds, error);
	bool cleared = names;

	for (size_t i = 0; cleared && i < json_array_size(names); i++)
		cleared = spool_remove(dir, json_string_value(json_array_get(names, i)), error);
	json_decref(names);
	return cleared;
}

long spool_count_messages(const struct session_dir *dir)
{
	struct buf ignored = { 0 };
	json_t *names = spool_list(dir, SPOOL_QUEUES, &ignored);
	long count = names ? (long)json_array_size(names) : -1;

	json_decref(names);
	buf_release(&ignored);
	return count;
}
