#include "triggers.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/file.h"
#include "base/path.h"
#include "base/platform.h"
#include "tree.h"

struct walk {
	struct triggers *found;
	struct buf path;
	const char *state_folder; /* which holds private homes, and what was set aside */
	bool unlock;
};

static void note(struct list *list, const struct walk *walk)
{
	if (!list_has(list, walk->path.data))
		list_add(list, xstrdup(walk->path.data));
}

static DIR *open_folder(const struct walk *walk, int parent, const char *name)
{
	const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
	int fd = openat(parent, name, flags);
	struct stat status;

	if (fd < 0 && errno == EACCES && walk->unlock &&
	    fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	    fchmodat(parent, name, status.st_mode | S_IRUSR | S_IXUSR, AT_SYMLINK_NOFOLLOW) == 0)
		fd = openat(parent, name, flags);
	return fd < 0 ? NULL : fdopendir(fd);
}

/* walk->path is the path of `name`, which may turn out to be no folder. */
static void walk_folder(struct walk *walk, int parent, const char *name)
{
	bool is_skipped =
		!strcmp(buf_text(&walk->path), walk->state_folder) || walk->path.len >= PATH_MAX;
	DIR *folder = is_skipped ? NULL : open_folder(walk, parent, name);
	bool head = false, objects = false, commondir = false, worktrees = false;
	size_t len = walk->path.len;
	struct stat status;

	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		const char *each = entry->d_name;
		bool is_file = platform_is_plain_file(entry);

		head |= !strcmp(each, "HEAD");
		objects |= !strcmp(each, "objects");
		commondir |= !strcmp(each, "commondir");
		worktrees |= !strcmp(each, "worktrees");
		if (!strcmp(each, "pyvenv.cfg"))
			note(&walk->found->environments, walk);
		if (is_one_of(each, ".|..") || (is_file && strcmp(each, ".git") != 0))
			continue;
		buf_printf(&walk->path, "/%s", each);
		if (!strcmp(each, ".pi"))
			note(&walk->found->pi_folders, walk);
		if (!strcmp(each, ".git") && lstat(walk->path.data, &status) == 0 &&
		    !S_ISDIR(status.st_mode))
			note(&walk->found->git_files, walk);
		walk_folder(walk, dirfd(folder), each);
		buf_set_len(&walk->path, len);
	}
	/* As git tells a repository. The one behind a linked worktree needs no HEAD of its own. */
	if ((head && (objects || commondir)) || (objects && worktrees))
		note(&walk->found->git_dirs, walk);
	closedir(folder);
}

void triggers_find(struct triggers *found, const struct list *folders, bool unlock)
{
	struct walk walk = { found, .state_folder = path_resolve(dirs_state(""), NULL),
			     .unlock = unlock };

	if (!walk.state_folder)
		walk.state_folder = "/";
	for (size_t i = 0; i < folders->count; i++) {
		buf_clear(&walk.path);
		buf_add_text(&walk.path, folders->items[i][1] ? folders->items[i] : "");
		walk_folder(&walk, AT_FDCWD, folders->items[i]);
	}
}

char *triggers_follow_git(const char *dot_git)
{
	static const char prefix[] = "gitdir:";
	char *real = path_resolve(dot_git, NULL);
	struct buf text = { 0 };

	if (!real || !tree_read_file(real, &text))
		return real;
	if (!span_starts_with(buf_span(&text), prefix))
		return NULL;
	char *named = span_copy(span_trim(span_from(buf_span(&text), strlen(prefix))));
	return path_resolve(*named == '/' ? named : dirs_join(dirs_parent(span_of(dot_git)), named),
			    NULL);
}
