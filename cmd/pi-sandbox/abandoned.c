#include "abandoned.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/file.h"
#include "session/lock.h"
#include "session/private.h"
#include "tree.h"

/* A link in the private folder to its session, made anew at each start. */
#define OWNER "session"

enum { MOVED_KEPT_SECONDS = 30 * 24 * 60 * 60 };

static bool is_abandoned(const char *folder)
{
	char *link = xformat("%s/" OWNER, folder), *session = tree_read_link(link);
	struct stat status;

	if (!session || access(session, F_OK) == 0 || errno != ENOENT)
		return false;
	/* If the session's folder is gone too, the project may only have moved. */
	return file_is_folder(tree_parent(session)) ||
	       (lstat(link, &status) == 0 && time(NULL) - status.st_mtime > MOVED_KEPT_SECONDS);
}

void abandoned_sweep(const struct sandbox *box)
{
	char *all = sandbox_state_path(SANDBOX_FOLDERS);
	struct list folders = tree_list(all, TREE_FOLDERS);
	int own = open(box->private_folder, O_RDONLY | O_CLOEXEC); /* stays open, for the lock */

	lock_try_shared(own, 0);
	if (box->session && tree_has(all, tree_name(box->private_folder))) {
		unlinkat(own, OWNER, 0);
		if (symlinkat(dirs_absolute(box->session), own, OWNER) < 0)
			return;
	}
	for (size_t i = 0; i < folders.count; i++) {
		const char *folder = folders.items[i];
		bool is_own = !strcmp(tree_name(folder), tree_name(box->private_folder));
		int fd = !is_own && is_abandoned(folder) ? open(folder, O_RDONLY | O_CLOEXEC) : -1;

		if (fd >= 0 && !lock_is_held(fd, 0, NULL) && !private_has_files(folder))
			file_remove_tree(folder);
		file_close(&fd);
	}
}
