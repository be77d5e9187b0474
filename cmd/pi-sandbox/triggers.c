#include "triggers.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/file.h"
#include "base/path.h"
#include "base/platform.h"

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

static DIR *open_folder(const struct walk *walk)
{
	const char *path = walk->path.len ? walk->path.data : "/";
	DIR *folder = opendir(path);
	struct stat status;

	if (!folder && errno == EACCES && walk->unlock && lstat(path, &status) == 0 &&
	    chmod(path, status.st_mode | S_IRUSR | S_IXUSR) == 0)
		folder = opendir(path);
	return folder;
}

static void walk_folder(struct walk *walk)
{
	DIR *folder = strcmp(buf_text(&walk->path), walk->state_folder) ? open_folder(walk) : NULL;
	bool head = false, objects = false, commondir = false, worktrees = false;
	size_t len = walk->path.len;
	struct stat status;

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		const char *name = entry->d_name;

		head |= !strcmp(name, "HEAD");
		objects |= !strcmp(name, "objects");
		commondir |= !strcmp(name, "commondir");
		worktrees |= !strcmp(name, "worktrees");
		if (is_one_of(name, ".|..") ||
		    (platform_is_plain_file(entry) && strcmp(name, ".git") != 0))
			continue;
		buf_printf(&walk->path, "/%s", name);
		if (lstat(walk->path.data, &status) == 0) {
			if (!strcmp(name, ".pi"))
				note(&walk->found->pi_folders, walk);
			if (S_ISREG(status.st_mode) && !strcmp(name, ".git"))
				note(&walk->found->git_files, walk);
			if (S_ISDIR(status.st_mode))
				walk_folder(walk);
		}
		buf_set_len(&walk->path, len);
	}
	/* As git tells a repository. The one behind a linked worktree needs no HEAD of its own. */
	if ((head && (objects || commondir)) || (objects && worktrees))
		note(&walk->found->git_dirs, walk);
	if (folder)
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
		walk_folder(&walk);
	}
}
