#include "safe_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/near.h"
#include "base/path.h"
#include "base/platform.h"

enum { WAIT_MAX_S = 30, NEIGHBOURS_MAX = 2000 };

/* `name` in the directory that holds path. */
static char *beside(const char *path, const char *name)
{
	const char *slash = strrchr(path, '/');

	return xformat("%.*s%s", slash ? (int)(slash - path) + 1 : 0, path, name);
}

bool safe_file_fail(struct call *call, const char *verb, const char *path)
{
	struct stat status;

	if (errno != ENOENT)
		return call_fail_on(call, verb, path);
	call_fail_on(call, verb, path);
	if (lstat(path, &status) == 0) {
		buf_add_text(&call->text, "; it is a broken link, and readlink shows its target");
		return false;
	}
	char *here = beside(path, ".");
	DIR *folder = opendir(here);
	struct list names = { 0 };

	for (struct dirent *entry;
	     folder && names.count < NEIGHBOURS_MAX && (entry = readdir(folder));)
		if (entry->d_name[strspn(entry->d_name, ".")])
			list_add(&names, beside(path, entry->d_name));
	if (!near_suggest(&call->text, path, &names))
		buf_add_text(&call->text, "; look for it with ls or find");
	list_release_with_items(&names);
	if (folder)
		closedir(folder);
	free(here);
	return false;
}

/* Looks before it opens: opening a FIFO or a device has effects of its own. */
static bool open_regular(struct call *call, struct safe_file *file, int access)
{
	const char *name = file->target ? file->target : file->path;

	if (stat(name, &file->status) < 0)
		return safe_file_fail(call, call->name, file->path);
	if (!S_ISREG(file->status.st_mode))
		return call_fail(call, "Cannot %s %s: it is %s", call->name, file->path,
				 S_ISDIR(file->status.st_mode)
					 ? "a directory; ls lists the files in it"
					 : "a pipe, socket or device, not a regular file");
	file->fd = open(name, access | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	return (file->fd >= 0 && fstat(file->fd, &file->status) == 0) ||
	       call_fail_on(call, call->name, file->path);
}

bool safe_file_open(struct call *call, struct safe_file *file)
{
	*file = (struct safe_file){ .path = call_path(call), .fd = -1 };
	return open_regular(call, file, O_RDONLY);
}

static void interrupt(int signal_number)
{
	(void)signal_number;
}

/* On a file system without locks the change goes ahead. */
static bool lock(struct call *call, const struct safe_file *file)
{
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = interrupt }, NULL);
	alarm(WAIT_MAX_S);
	bool timed_out = fcntl(file->fd, F_SETLKW, &(struct flock){ .l_type = F_WRLCK }) < 0 &&
			 errno == EINTR;
	alarm(0);
	return !timed_out || call_fail(call, "Cannot %s %s: another program keeps it locked",
				       call->name, file->path);
}

bool safe_file_open_to_change(struct call *call, struct safe_file *file, bool may_be_new)
{
	*file = (struct safe_file){ .path = call_path(call), .fd = -1 };
	file->target = path_resolve(file->path, NULL);
	if (!file->target)
		return call_fail_on(call, call->name, file->path);
	if (file->path[strlen(file->path) - 1] == '/')
		return call_fail(call, "Cannot %s %s: a file's name does not end in a slash",
				 call->name, file->path);
	if (may_be_new && access(file->target, F_OK) < 0 && errno == ENOENT)
		return true;
	while (open_regular(call, file, O_RDWR) && lock(call, file)) {
		ino_t locked = file->status.st_ino;

		/* The last holder may have put a new file in its place. */
		if (stat(file->target, &file->status) == 0 && file->status.st_ino == locked)
			return true;
		file_close(&file->fd);
	}
	return false;
}

static int copy_owner_and_mode(const struct safe_file *file, int draft)
{
	const struct stat *old = &file->status;

	if (file->fd >= 0)
		return fchown(draft, old->st_uid, old->st_gid) < 0 ||
				       platform_copy_attributes(file->fd, draft) < 0
			       ? -1
			       : fchmod(draft, old->st_mode & 07777);
	mode_t mask = umask(0);
	umask(mask);
	fchmod(draft, 0666 & ~mask);
	return 0;
}

static int replace_by_rename(const struct safe_file *file, struct span content)
{
	char *name = beside(file->target, ".pi-tool-XXXXXX");
	int draft = mkstemp(name);
	bool done = draft >= 0 && file_write_all(draft, content) == 0 &&
		    copy_owner_and_mode(file, draft) == 0 && (file->fd < 0 || fsync(draft) == 0) &&
		    rename(name, file->target) == 0;
	int failure = errno;

	if (!done && draft >= 0)
		unlink(name);
	errno = failure;
	return done ? 0 : -1;
}

static int write_from_start(int fd, struct span bytes)
{
	return lseek(fd, 0, SEEK_SET) == 0 ? file_write_all(fd, bytes) : -1;
}

/* Claims the space first, and puts the old bytes back if the write fails all the same. */
static int overwrite(const struct safe_file *file, struct span content)
{
	struct buf old = { 0 };

	lseek(file->fd, 0, SEEK_SET);
	if (file_read_all(file->fd, &old, content.len) < 0 && errno != EFBIG)
		return -1;
	errno = content.len ? posix_fallocate(file->fd, 0, (off_t)content.len) : 0;
	if (!errno && write_from_start(file->fd, content) == 0 &&
	    ftruncate(file->fd, (off_t)content.len) == 0)
		return 0;
	int failure = errno;
	write_from_start(file->fd, buf_span(&old));
	if (ftruncate(file->fd, file->status.st_size) == 0)
		errno = failure;
	return -1;
}

static int replace(const struct safe_file *file, struct span content)
{
	if (file->fd < 0)
		return file_make_parent_dirs(file->target, 0777) < 0
			       ? -1
			       : replace_by_rename(file, content);
	/* A new file can't take the place of one that has other names, another owner or attributes
	 * that we may not set, is a mount point, or stands in a directory that we may not change.
	 */
	if (file->status.st_nlink > 1)
		return overwrite(file, content);
	if (replace_by_rename(file, content) == 0)
		return 0;
	return errno == EACCES || errno == EPERM || errno == EBUSY || errno == EROFS ||
			       errno == EINVAL || errno == ENOTSUP
		       ? overwrite(file, content)
		       : -1;
}

bool safe_file_replace(struct call *call, struct safe_file *file, struct span content)
{
	signal(SIGINT, SIG_IGN);
	signal(SIGTERM, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	return replace(file, content) == 0 || call_fail_on(call, call->name, file->path);
}
