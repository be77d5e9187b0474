#define _GNU_SOURCE
#include "triggers.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stddef.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/path.h"

_Static_assert(offsetof(struct dirent, d_name) == 19, "getdents64 must fill a struct dirent");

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

static int open_folder(const struct walk *walk, int parent, const char *name)
{
	const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
	int fd = openat(parent, name, flags);
	struct stat status;

	if (fd < 0 && errno == EACCES && walk->unlock &&
	    fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	    fchmodat(parent, name, status.st_mode | S_IRUSR | S_IXUSR, AT_SYMLINK_NOFOLLOW) == 0)
		fd = openat(parent, name, flags);
	return fd;
}

/* Appends the folder's entries, each a struct dirent. fdopendir() would add three system calls to
 * the four that a folder needs. */
static void read_entries(int folder, struct buf *entries)
{
	static char block[32 * 1024];

	for (long len; (len = syscall(SYS_getdents64, folder, block, sizeof(block))) > 0;)
		buf_add(entries, (struct span){ block, (size_t)len });
}

/* walk->path is the path of `name`, which may turn out to be no folder. */
static void walk_folder(struct walk *walk, int parent, const char *name)
{
	bool is_skipped =
		!strcmp(buf_text(&walk->path), walk->state_folder) || walk->path.len >= PATH_MAX;
	int folder = is_skipped ? -1 : open_folder(walk, parent, name);
	bool head = false, objects = false, commondir = false, worktrees = false;
	size_t len = walk->path.len;
	struct buf entries = { 0 };
	struct stat status;

	if (folder < 0)
		return;
	read_entries(folder, &entries);
	for (size_t at = 0; at < entries.len;) {
		const struct dirent *entry = (const void *)(entries.data + at);
		const char *each = entries.data + at + offsetof(struct dirent, d_name);
		bool may_be_folder = entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN;

		at += entry->d_reclen;
		head |= !strcmp(each, "HEAD");
		objects |= !strcmp(each, "objects");
		commondir |= !strcmp(each, "commondir");
		worktrees |= !strcmp(each, "worktrees");
		if (!strcmp(each, "pyvenv.cfg"))
			note(&walk->found->environments, walk);
		if (is_one_of(each, ".|..") || (!may_be_folder && !is_one_of(each, ".git|.pi")))
			continue;
		buf_printf(&walk->path, "/%s", each);
		if (!strcmp(each, ".pi") && entry->d_type != DT_REG)
			note(&walk->found->pi_folders, walk);
		if (!strcmp(each, ".git") && lstat(walk->path.data, &status) == 0 &&
		    !S_ISDIR(status.st_mode))
			note(&walk->found->git_files, walk);
		walk_folder(walk, folder, each);
		buf_set_len(&walk->path, len);
	}
	/* As git tells a repository. The one behind a linked worktree needs no HEAD of its own. */
	if ((head && (objects || commondir)) || (objects && worktrees))
		note(&walk->found->git_dirs, walk);
	buf_release(&entries);
	close(folder);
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
