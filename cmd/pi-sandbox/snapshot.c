#include "snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "tree.h"

enum { MODE_DIGITS = 6 };

/* Each file is a pair: its path, and its mode in octal followed by its content or link target. */
bool snapshot_take(const char *path, struct buf *snapshot)
{
	struct buf value = { 0 };
	struct stat status;

	if (lstat(path, &status) < 0)
		return errno == ENOENT || errno == ENOTDIR;
	buf_printf(&value, "%0*o", MODE_DIGITS, (unsigned)status.st_mode);
	const char *target = S_ISLNK(status.st_mode) ? tree_read_link(path) : NULL;
	buf_add_text(&value, target ? target : "");
	bool good = !S_ISREG(status.st_mode) || tree_read_file(path, &value);
	pairs_add(snapshot, path, buf_span(&value));
	buf_release(&value);

	struct list entries =
		S_ISDIR(status.st_mode) ? tree_list(path, TREE_ALL) : (struct list){ 0 };
	for (size_t i = 0; good && i < entries.count; i++)
		good = snapshot_take(entries.items[i], snapshot);
	list_release_with_items(&entries);
	return good && snapshot->len <= FILE_SIZE_MAX;
}

static bool restore_one(int folder, const char *name, mode_t mode, struct span content)
{
	if (S_ISLNK(mode))
		return symlinkat(span_copy(content), folder, name) == 0;
	if (S_ISDIR(mode) ? mkdirat(folder, name, 0700) < 0 : !S_ISREG(mode))
		return !S_ISDIR(mode);
	int fd = openat(folder, name,
			O_NOFOLLOW | O_CLOEXEC |
				(S_ISDIR(mode) ? O_RDONLY : O_WRONLY | O_CREAT | O_EXCL),
			0600);
	bool done = fd >= 0 && file_write_all(fd, content) == 0 && fchmod(fd, mode & 07777) == 0;

	file_close(&fd);
	return done;
}

bool snapshot_restore(struct span snapshot)
{
	struct span value;
	bool good = true;

	for (const char *path; pairs_next(&snapshot, &path, &value) && value.len >= MODE_DIGITS;) {
		mode_t mode = (mode_t)strtoul(span_copy((struct span){ value.data, MODE_DIGITS }),
					      NULL, 8);
		int folder = tree_make_parent(path);

		good &= folder >= 0 &&
			restore_one(folder, tree_name(path), mode, span_from(value, MODE_DIGITS));
		file_close(&folder);
	}
	return good;
}
