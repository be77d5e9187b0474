#include "restore.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/file.h"
#include "base/platform.h"
#include "look.h"

/* Where a file is written before it takes its name. A later attempt replaces what a kill left. */
#define DRAFT ".pi-undo-draft"

/* Set by restore_files(). */
static struct tasks *tasks;
static struct plan *plan;
static int dir_fd;

static char *draft_beside(const char *path)
{
	const char *slash = strrchr(path, '/');

	return xformat("%.*s" DRAFT, slash ? (int)(slash - path) + 1 : 0, path);
}

static void mark_empty(struct task *task)
{
	task->now = (struct item){ .path = task->now.path };
	task->is_source = false;
}

/* Looks once more, so that a file which was saved in the last moment is not overwritten. A file may
 * also have come back within a folder that was moved. */
static bool is_safe_to_change(struct task *task)
{
	struct item found = look_at(plan->store, task->now.path, &task->now);

	if (!found.mode || (!task->now.mode && items_have_same_content(&found, &task->wanted)))
		task->now = found;
	errno = EEXIST;
	return S_ISDIR(found.mode) ? S_ISDIR(task->now.mode)
				   : items_have_same_content(&found, &task->now);
}

static bool must_be_removed(const struct task *task)
{
	if (!task->now.mode || task->is_source)
		return false;
	if (S_ISDIR(task->now.mode))
		return task->source || !S_ISDIR(task->wanted.mode);
	return !task->wanted.mode || S_ISDIR(task->wanted.mode);
}

static bool remove_item(struct task *task)
{
	if (!is_safe_to_change(task))
		return false;
	if (task->now.mode &&
	    unlinkat(dir_fd, task->now.path, S_ISDIR(task->now.mode) ? AT_REMOVEDIR : 0) < 0)
		return false;
	mark_empty(task);
	return true;
}

static bool set_owner_and_mode(const char *path, const struct item *wanted)
{
	struct stat status;

	if (fstatat(dir_fd, path, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return false;
	bool owner_differs = wanted->user != ANY_OWNER &&
			     (status.st_uid != wanted->user || status.st_gid != wanted->group);
	/* Only root can give a file away. Anyone else gets the content back as their own. */
	if (owner_differs &&
	    fchownat(dir_fd, path, wanted->user, wanted->group, AT_SYMLINK_NOFOLLOW) < 0 &&
	    errno != EPERM)
		return false;
	if (S_ISLNK(wanted->mode) || (!owner_differs && status.st_mode == wanted->mode))
		return true;
	return fchmodat(dir_fd, path, wanted->mode & 07777, 0) == 0;
}

/* Returns 0, or an errno. */
static int copy_over(int draft, int fd, const struct task *task)
{
	static char piece[64 * 1024];
	off_t size = (off_t)task->wanted.size;
	int error = size ? posix_fallocate(fd, 0, size) : 0;
	ssize_t len = 0;

	if (error && error != EOPNOTSUPP && error != EINVAL)
		return ftruncate(fd, (off_t)task->now.size) < 0 ? errno : error;
	for (off_t at = 0; (len = pread(draft, piece, sizeof(piece), at)) > 0; at += len)
		if (file_write_all(fd, (struct span){ piece, (size_t)len }) < 0)
			return errno;
	return len < 0 || ftruncate(fd, size) < 0 || fsync(fd) < 0 ? errno : 0;
}

/* The file is torn until the copy ends. So a process in a session of its own makes the copy, and
 * finishes it even if we are killed. */
static bool write_in_place(const struct task *task, int draft, int fd)
{
	pid_t pid = fork();
	int status;

	if (pid == 0) {
		sigset_t all;

		sigfillset(&all);
		sigprocmask(SIG_BLOCK, &all, NULL);
		setsid();
		_exit(copy_over(draft, fd, task));
	}
	while (pid > 0 && waitpid(pid, &status, 0) < 0)
		if (errno != EINTR)
			return false;
	if (pid > 0)
		errno = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
	return pid > 0 && !errno;
}

/* The file's other names have got the content too. */
static void update_other_names(const struct task *written)
{
	uint64_t identity = written->now.identity;

	FOR_EACH_TASK (task, tasks) {
		if (!task->now.mode || task->now.identity != identity)
			continue;
		task->now = look_at(plan->store, task->now.path, NULL);
		task->now.blob = written->wanted.blob;
	}
}

/* A new file under the same name would part the file from its hard links, or from its owner. */
static bool must_keep_its_inode(const struct task *task, int fd)
{
	struct stat status;

	return (task->wanted.user == ANY_OWNER || task->wanted.identity == task->now.identity) &&
	       fstat(fd, &status) == 0 &&
	       (status.st_nlink > 1 || (geteuid() != 0 && status.st_uid != geteuid()));
}

/* A file system or a user may be unable to set some attributes. That is no reason to fail. */
static void set_attributes(const struct item *wanted, int fd)
{
	struct buf attributes = { 0 };

	if (!wanted->attributes)
		return;
	store_read(plan->store, wanted->attributes, &attributes);
	platform_write_attributes(fd, buf_span(&attributes));
}

static bool make_folder(const struct item *wanted)
{
	if (mkdirat(dir_fd, wanted->path, 0700) < 0)
		return false;
	int fd = openat(dir_fd, wanted->path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);

	set_attributes(wanted, fd);
	file_close(&fd);
	return true;
}

static bool fill_draft(const struct item *wanted, int draft, int old)
{
	const struct timespec time = { (time_t)(wanted->modified_ns / NS_A_SECOND),
				       (long)(wanted->modified_ns % NS_A_SECOND) };

	if (!store_copy(plan->store, wanted->blob, draft))
		return false;
	if (old >= 0)
		platform_copy_attributes(old, draft);
	set_attributes(wanted, draft);
	/* A step may know a large file only by its time. The next undo has to recognise the file.
	 */
	if (!plan->backwards && wanted->size > KEPT_IGNORED_SIZE_MAX && wanted->modified_ns)
		futimens(draft, (const struct timespec[]){ time, time });
	return fsync(draft) == 0;
}

static bool write_file(const struct task *task, const char *draft)
{
	const char *path = task->wanted.path;
	int flags = O_NOFOLLOW | O_CLOEXEC;
	int old = S_ISREG(task->now.mode) ? openat(dir_fd, path, O_RDONLY | flags) : -1;
	int fd = openat(dir_fd, draft, O_RDWR | O_CREAT | O_EXCL | flags, 0600);
	bool written = fd >= 0 && fill_draft(&task->wanted, fd, old);

	if (written && must_keep_its_inode(task, old)) {
		file_close(&old);
		old = openat(dir_fd, path, O_WRONLY | flags);
		written = old >= 0 && write_in_place(task, fd, old) &&
			  set_owner_and_mode(path, &task->wanted);
		if (written)
			update_other_names(task);
	} else if (written) {
		written = set_owner_and_mode(draft, &task->wanted) &&
			  renameat(dir_fd, draft, dir_fd, path) == 0;
	}
	file_close(&fd);
	file_close(&old);
	return written;
}

static bool write_link(const struct task *task, const char *draft)
{
	struct buf target = { 0 };

	store_read(plan->store, task->wanted.blob, &target);
	return symlinkat(buf_text(&target), dir_fd, draft) == 0 &&
	       set_owner_and_mode(draft, &task->wanted) &&
	       renameat(dir_fd, draft, dir_fd, task->wanted.path) == 0;
}

static bool write_content(const struct task *task)
{
	char *draft = draft_beside(task->wanted.path);

	unlinkat(dir_fd, draft, 0);
	bool written = (S_ISLNK(task->wanted.mode) ? write_link : write_file)(task, draft);
	int error = errno;

	unlinkat(dir_fd, draft, 0);
	errno = error;
	return written;
}

/* Waits for the parents that have tasks, and makes those that are simply missing. */
static bool prepare_parents(const char *path)
{
	for (struct span parent = dirs_parent(span_of(path)); parent.len;
	     parent = dirs_parent(parent)) {
		const struct task *task = tasks_find(tasks, span_copy(parent));

		errno = ENOTDIR;
		if (task && !task->is_done && (task->wanted.mode || task->is_source))
			return false;
	}
	for (char *missing; (missing = look_for_obstacle(plan->store, path));)
		if (mkdirat(dir_fd, missing, 0777) < 0)
			return false;
	return true;
}

/* A folder gets its permissions last, since they may forbid writing in it. */
static bool put_in_place(struct task *task)
{
	const struct item *wanted = &task->wanted;

	if (!prepare_parents(wanted->path) || !is_safe_to_change(task))
		return false;
	if (task->source) {
		const struct item here = look_at(plan->store, wanted->path, NULL);
		bool came_with_folder = here.mode && items_are_one(&here, &task->source->now) &&
					!look_at(plan->store, task->source->now.path, NULL).mode;

		if (!came_with_folder &&
		    renameat(dir_fd, task->source->now.path, dir_fd, wanted->path) < 0)
			return false;
		mark_empty(task->source);
	} else if (S_ISDIR(wanted->mode)) {
		return task->now.mode || make_folder(wanted);
	} else if (!items_have_same_content(&task->now, wanted)) {
		return write_content(task);
	}
	return S_ISDIR(wanted->mode) || set_owner_and_mode(wanted->path, wanted);
}

/* Removes from the bottom up, then makes from the top down. Returns whether anything changed. */
static bool make_a_pass(void)
{
	bool progressed = false;

	for (size_t at = tasks->count; at--;) {
		struct task *task = &tasks->all[at];

		if (task->is_done || !must_be_removed(task))
			continue;
		if (remove_item(task))
			progressed = true;
		else
			task->error = errno;
	}
	FOR_EACH_TASK (task, tasks) {
		if (task->is_done || task->is_source || must_be_removed(task))
			continue;
		task->is_done = !task->wanted.mode || put_in_place(task);
		task->error = task->is_done ? 0 : errno;
		progressed |= task->is_done;
	}
	return progressed;
}

static void report_task(const struct task *task)
{
	const char *path = task->wanted.path;
	bool holds_other_files = task->error == ENOTEMPTY || task->error == EEXIST;

	if (!task->is_done && !task->wanted.mode && S_ISDIR(task->now.mode) && holds_other_files)
		report_add(LEFT, task->now.unkept ? "%s/ (not looked into)" : "%s/ (not empty)",
			   path);
	else if (!task->is_done)
		report_add(FAILED, "%s (%s)", path,
			   task->error ? strerror(task->error) : "its old place is not free");
	else if (!strstr(path, ".git/") ||
		 (strstr(path, ".git/hooks/") && !strstr(path, ".sample")))
		report_add(plan->backwards && listing_find(&plan->by_command, path) ? TAKEN_BACK
			   : task->wanted.mode                                      ? RESTORED
										    : REMOVED,
			   "%s", path);
}

void restore_files(struct tasks *all, struct plan *their_plan)
{
	struct list to_do = { 0 };

	tasks = all;
	plan = their_plan;
	dir_fd = plan->store->directory_fd;
	FOR_EACH_TASK (task, tasks) {
		unlinkat(dir_fd, draft_beside(task->now.path), 0);
		if (task->is_done)
			continue;
		list_add(&to_do, task->now.path);
		if (S_ISDIR(task->now.mode) && (task->now.mode & S_IRWXU) != S_IRWXU &&
		    fchmodat(dir_fd, task->now.path, (task->now.mode & 07777) | S_IRWXU, 0) < 0)
			task->error = errno;
	}
	while (make_a_pass())
		continue;
	for (size_t at = to_do.count; at--;) {
		struct task *task = tasks_find(tasks, to_do.items[at]);

		if (task->is_done && S_ISDIR(task->wanted.mode) &&
		    !set_owner_and_mode(task->wanted.path, &task->wanted)) {
			task->error = errno;
			task->is_done = false;
		}
	}
	for (size_t at = 0; at < to_do.count; at++)
		report_task(tasks_find(tasks, to_do.items[at]));
}
