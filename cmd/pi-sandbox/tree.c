#define _GNU_SOURCE
#include "tree.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/file.h"
#include "base/path.h"
#include "proc/toolkit_command.h"

static int kind_of(DIR *folder, const struct dirent *entry)
{
	unsigned type = entry->d_type;
	struct stat status;

	if (type == DT_UNKNOWN &&
	    fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
		type = IFTODT(status.st_mode);
	return type == DT_DIR ? TREE_FOLDERS : type == DT_LNK ? TREE_LINKS : TREE_FILES;
}

struct list tree_list(const char *folder, int kinds)
{
	struct list paths = { 0 };
	DIR *stream = opendir(folder);

	for (const struct dirent *entry; stream && (entry = readdir(stream));)
		if (kind_of(stream, entry) & kinds && !is_one_of(entry->d_name, ".|.."))
			list_add(&paths, dirs_join(span_of(folder), entry->d_name));
	if (stream)
		closedir(stream);
	list_sort(&paths);
	return paths;
}

const char *tree_name(const char *path)
{
	return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

char *tree_parent(const char *path)
{
	return span_copy(dirs_parent(span_of(path)));
}

char *tree_resolve(const char *folder, const char *path)
{
	return path_resolve(dirs_absolute_in(folder, path), NULL);
}

bool tree_is_within(const char *path, const struct list *folders)
{
	for (size_t i = 0; i < folders->count; i++)
		if (path_is_within(path, folders->items[i]))
			return true;
	return false;
}

const char *const *words_of(const char *table)
{
	struct list words = { 0 };
	char *rest = xstrdup(table);

	for (char *word; (word = strsep(&rest, " "));)
		list_add(&words, word);
	return words.items;
}

bool name_matches(const char *name, const char *table)
{
	const char *const *patterns = words_of(table);

	while (*patterns && fnmatch(*patterns, name, 0) != 0)
		patterns++;
	return *patterns;
}

bool tree_has(const char *folder, const char *name)
{
	char *path = dirs_join(span_of(folder), name);
	bool has = lstat(path, &(struct stat){ 0 }) == 0;

	free(path);
	return has;
}

char *tree_read_link(const char *path)
{
	char target[PATH_MAX];
	ssize_t len = readlink(path, target, sizeof(target));

	return len > 0 ? span_copy((struct span){ target, (size_t)len }) : NULL;
}

bool tree_read_file(const char *path, struct buf *content)
{
	int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat status;
	bool done = fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
		    status.st_size <= FILE_SIZE_MAX &&
		    file_read_all(fd, content, FILE_SIZE_MAX) == 0;

	file_close(&fd);
	return done;
}

char *tree_expand(const char *pattern)
{
	if (*pattern != '$')
		return dirs_expand(pattern);
	const char *rest = pattern + strcspn(pattern, "/");
	const char *value =
		getenv(span_copy((struct span){ pattern + 1, (size_t)(rest - pattern) - 1 }));

	return value && *value ? dirs_expand(xformat("%s%s", value, rest)) : NULL;
}

char *tree_rename_aside(int folder, const char *name)
{
	for (int number = 1;; number++) {
		char *aside = xformat("%.200s.set-aside-%d", name, number);

		if (fstatat(folder, aside, &(struct stat){ 0 }, AT_SYMLINK_NOFOLLOW) < 0)
			return renameat(folder, name, folder, aside) == 0 ? aside : NULL;
		free(aside);
	}
}

bool tree_clear(int folder, const char *name)
{
	struct stat status;

	if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT;
	if (S_ISDIR(status.st_mode) ? unlinkat(folder, name, AT_REMOVEDIR) == 0
				    : (S_ISLNK(status.st_mode) || !status.st_size) &&
					      unlinkat(folder, name, 0) == 0)
		return true;
	return tree_rename_aside(folder, name);
}

static int enter(int parent, const char *name)
{
	const int flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
	int fd = openat(parent, name, flags);

	if (fd < 0 && (errno == ENOENT || (errno == ENOTDIR && tree_clear(parent, name)))) {
		mkdirat(parent, name, 0777);
		fd = openat(parent, name, flags);
	}
	return fd;
}

int tree_make_folder(const char *real)
{
	char *names = xstrdup(real), *rest = NULL;
	int fd = open("/", O_PATH | O_CLOEXEC);
	struct stat status;

	for (char *name = strtok_r(names, "/", &rest); name && fd >= 0;
	     name = strtok_r(NULL, "/", &rest)) {
		int next = enter(fd, name);

		file_close(&fd);
		fd = next;
	}
	/* A tool may have taken our right to change the folder. */
	if (fd >= 0 && faccessat(fd, ".", W_OK, 0) < 0 && fstat(fd, &status) == 0 &&
	    status.st_uid == geteuid() && fchmodat(fd, ".", status.st_mode | S_IRWXU, 0) < 0)
		file_close(&fd);
	free(names);
	return fd;
}

int tree_make_parent(const char *real)
{
	return tree_make_folder(tree_parent(real));
}

bool tree_run(const struct list *argv, struct span input, struct buf *output)
{
	struct buf error = { 0 };
	/* In a session of its own, so that an abort meant for the command does not end it. */
	struct job *job =
		argv->items[0]
			? toolkit_command_start(argv, (struct spawn){ .new_session = true }, &error)
			: NULL;

	return toolkit_command_finish(job, "", input, output, NULL, &error) == 0;
}
