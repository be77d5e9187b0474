#include "files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/file.h"
#include "base/list.h"
#include "base/path.h"
#include "base/text_file.h"
#include "base/utf8.h"
#include "session/told.h"

/* Opening a FIFO must not wait. */
enum { OPEN_FLAGS = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC };
enum { SIZE_MAX_MIB = 16 };

static struct list trees; /* real paths, each ending in a slash */

bool files_confine(const char *folder)
{
	char *real = realpath(folder, NULL);

	if (!real)
		return false;
	list_add(&trees, dirs_join(span_of(real), ""));
	free(real);
	return true;
}

/* The confined tree that a real path lies below, or NULL. */
static const char *tree_of(const char *real)
{
	for (size_t i = 0; real && i < trees.count; i++)
		if (span_starts_with(span_of(real), trees.items[i]))
			return trees.items[i];
	return NULL;
}

/* Name by name, so that a link put in the way since path_resolve() is not followed either. */
static int open_below(const char *tree, char *real)
{
	int fd = open(tree, OPEN_FLAGS);
	char *rest = NULL;

	for (char *name = strtok_r(real + strlen(tree), "/", &rest); name && fd >= 0;
	     name = strtok_r(NULL, "/", &rest)) {
		int next = openat(fd, name, OPEN_FLAGS | O_NOFOLLOW);
		file_close(&fd);
		fd = next;
	}
	return fd;
}

/* Returns a descriptor, or -1 after saying why there is none. */
static int open_path(const char *path)
{
	struct list links = { 0 };
	char *real = path_resolve(path, &links);
	const char *tree = tree_of(real);
	bool leads_out = false;

	for (size_t i = 0; real && !tree && i < links.count; i++)
		leads_out |= tree_of(links.items[i]) != NULL;
	int fd = !real || leads_out ? -1 : tree ? open_below(tree, real) : open(real, OPEN_FLAGS);

	if (fd < 0)
		complain_once("left out %s: %s", path,
			      leads_out ? "it links out of the sandbox" : strerror(errno));
	list_release_with_items(&links);
	free(real);
	return fd;
}

bool files_may_follow(const char *path)
{
	int fd = open_path(path);

	return fd >= 0 && close(fd) == 0;
}

bool files_is_planted(const char *path)
{
	char *copy = xstrdup(path);
	struct stat file, folder;
	bool planted = lstat(path, &file) == 0 && file.st_uid != geteuid() &&
		       stat(dirname(copy), &folder) == 0 && (folder.st_mode & S_IWOTH) &&
		       file.st_uid != folder.st_uid;

	if (planted)
		complain_once(
			"left out %s: another user put it in a folder that anyone can write to",
			path);
	free(copy);
	return planted;
}

static enum file_outcome decode(const char *path, struct span bytes, struct buf *text)
{
	struct buf repaired = { 0 }, error = { 0 };
	size_t bad_line = utf8_first_bad_line(bytes);

	utf8_add_repaired(&repaired, bytes);
	bool is_text = text_file_decode(path, buf_span(&repaired), text, &error);
	if (!is_text)
		complain_once("left out %s", error.data);
	else if (bad_line)
		complain_once(TEXT_FILE_NOT_UTF8, path, bad_line);
	buf_release(&repaired);
	buf_release(&error);
	return is_text ? FILE_READ : FILE_LEFT_OUT;
}

enum file_outcome files_read(const char *path, struct buf *text)
{
	enum file_outcome outcome = FILE_LEFT_OUT;
	struct buf bytes = { 0 };
	struct stat status;

	if (!path || lstat(path, &status) < 0 || file_is_folder(path))
		return FILE_ABSENT;
	int fd = files_is_planted(path) ? -1 : open_path(path);
	if (fd < 0)
		return FILE_LEFT_OUT;
	if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
		complain_once("left out %s: it is not a regular file", path);
	else if (status.st_size > SIZE_MAX_MIB << 20)
		complain_once("left out %s: it is over %d MiB", path, SIZE_MAX_MIB);
	else if (file_read_all(fd, &bytes, SIZE_MAX_MIB << 20) < 0)
		complain_once("left out %s: %s", path, strerror(errno));
	else
		outcome = decode(path, buf_span(&bytes), text);
	close(fd);
	buf_release(&bytes);
	return outcome;
}
