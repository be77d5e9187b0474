#include "session/dir.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/platform.h"
#include "session/registry.h"
#include "session/session.h"
#include "json/scan.h"

/* The lock file has the sticky bit while its note is out of date. Unlike the note, a mode can be
 * written on a full disk and under any limit on file size. */
enum { NOTE_IS_STALE = S_ISVTX };

char *session_dir_path(const char *session_path, const char *name)
{
	return xformat("%s.d%s%s", session_path, name ? "/" : "", name ? name : "");
}

void session_dir_strip(char *path)
{
	char *suffix = strrchr(path, '.');

	if (suffix && !strcmp(suffix, ".d"))
		*suffix = '\0';
}

/* A lock file that can't be opened is an error, not an idle agent, unless it is missing. Readers
 * never create it: one that root made would lock the owner out. */
static bool open_lock(struct session_dir *dir, bool create)
{
	int flags = O_NOFOLLOW | O_CLOEXEC;

	dir->lock_fd = openat(dir->fd, DIR_LOCK, flags | O_RDWR | (create ? O_CREAT : 0), 0600);
	if (dir->lock_fd < 0 && !create)
		dir->lock_fd = openat(dir->fd, DIR_LOCK, flags | O_RDONLY);
	return dir->lock_fd >= 0 || (!create && errno == ENOENT);
}

static bool open_folder(struct session_dir *dir, bool create)
{
	struct stat status;

	if (create && file_make_dirs(dir->path, 0700) < 0)
		return false;
	dir->fd = open(dir->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (dir->fd < 0)
		return errno == ENOENT && !create;
	if (fstat(dir->fd, &status) < 0)
		return false;
	/* Whoever can write here can steer the agent. Root may still look. */
	if (status.st_uid != geteuid() && (create || geteuid() != 0)) {
		errno = EPERM;
		return false;
	}
	if (create && (status.st_mode & 077) && fchmod(dir->fd, 0700) < 0)
		return false;
	return open_lock(dir, create);
}

static bool open_or_explain(struct session_dir *dir, const char *session_path, bool create,
			    struct buf *error)
{
	*dir = SESSION_DIR_NONE;
	dir->session_path = xstrdup(session_path);
	dir->path = session_dir_path(session_path, NULL);
	if (open_folder(dir, create))
		return true;
	buf_printf(error, "cannot use %s: %s; choose another session with -s", dir->path,
		   errno == EPERM ? "it belongs to another user" : strerror(errno));
	session_dir_close(dir);
	return false;
}

bool session_dir_open(struct session_dir *dir, const char *session_path, bool create,
		      struct buf *error)
{
	*dir = SESSION_DIR_NONE;
	return (create ? session_claim(session_path, error)
		       : session_peek(session_path, NULL, error)) &&
	       open_or_explain(dir, session_path, create, error);
}

bool session_dir_look(struct session_dir *dir, const char *session_path, struct buf *error)
{
	return open_or_explain(dir, session_path, false, error);
}

void session_dir_close(struct session_dir *dir)
{
	file_close(&dir->lock_fd);
	file_close(&dir->fd);
	free(dir->session_path);
	free(dir->path);
	*dir = SESSION_DIR_NONE;
}

bool session_dir_is_current(const struct session_dir *dir)
{
	struct stat ours, named;
	char *path = session_dir_path(dir->session_path, DIR_LOCK);
	bool is_current = fstat(dir->lock_fd, &ours) == 0 && stat(path, &named) == 0 &&
			  ours.st_ino == named.st_ino;

	free(path);
	return is_current;
}

json_t *session_dir_settings(const char *session_path, struct buf *error)
{
	char *path = session_dir_path(session_path, DIR_SETTINGS);
	json_t *settings = access(path, F_OK) == 0 ? json_parse_file(path, error) : json_object();

	if (settings && !json_is_object(settings)) {
		buf_printf(error, "%s must hold a JSON object; mend or remove it", path);
		json_decref(settings);
		settings = NULL;
	}
	free(path);
	return settings;
}

bool session_dir_save_settings(const struct session_dir *dir, const json_t *settings,
			       struct buf *error)
{
	if (json_save_at(dir->fd, DIR_SETTINGS, settings, true) == 0)
		return true;
	buf_printf(error, "cannot write to %s: %s", dir->path, strerror(errno));
	return false;
}

static json_t *parse_result(struct span note)
{
	static const char *const names[] = { "status", "reason", "errorMessage" };
	struct span values[COUNT_OF(names)];

	if (!scan_is_valid(note))
		return NULL;
	json_t *result = json_object();
	scan_members(note, COUNT_OF(names), names, values);
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (values[i].data)
			json_object_set_new(result, names[i], json_parse(values[i], NULL));
	return result;
}

static json_t *read_note(const struct session_dir *dir, bool only_result)
{
	struct stat status;
	json_t *run = NULL;

	if (fstat(dir->lock_fd, &status) < 0 ||
	    (!status.st_size && !(status.st_mode & NOTE_IS_STALE)))
		return json_object();
	size_t size = status.st_size < FILE_SIZE_MAX ? (size_t)status.st_size : 0;
	char *text = xcalloc(size + 1, 1);
	if (!(status.st_mode & NOTE_IS_STALE) &&
	    pread(dir->lock_fd, text, size, 0) == (ssize_t)size)
		run = only_result ? parse_result(span_of(text)) : json_parse(span_of(text), NULL);
	free(text);
	return run ? run : json_pack("{s:i, s:b}", "status", EXIT_ERROR, "statusLost", true);
}

json_t *session_dir_last_run(const struct session_dir *dir)
{
	return read_note(dir, false);
}

json_t *session_dir_last_result(const struct session_dir *dir)
{
	return read_note(dir, true);
}

int64_t session_dir_noted_at(const struct session_dir *dir)
{
	struct stat lock = { 0 };

	fstat(dir->lock_fd, &lock);
	return lock.st_mtim.tv_sec * INT64_C(1000000000) + lock.st_mtim.tv_nsec;
}

int session_dir_status_of(const json_t *run)
{
	return json_object_size(run)
		       ? (int)json_get_integer(run, "status", EXIT_SIGNAL_BASE + SIGKILL)
		       : EXIT_OK;
}

void session_dir_note_run_new(const struct session_dir *dir, json_t *run)
{
	struct timespec times[2] = { { .tv_nsec = UTIME_OMIT } };
	struct buf text = { 0 };

	if (!session_dir_status_of(run))
		registry_note_waiting(dir->session_path, false);
	json_add_new(&text, run);
	fchmod(dir->lock_fd, 0600 | NOTE_IS_STALE);
	if (ftruncate(dir->lock_fd, (off_t)text.len) == 0 &&
	    lseek(dir->lock_fd, 0, SEEK_SET) == 0 &&
	    file_write_all(dir->lock_fd, buf_span(&text)) == 0)
		fchmod(dir->lock_fd, 0600);
	/* Waiters tell notes apart by this time, and the kernel's own is too coarse. */
	clock_gettime(CLOCK_REALTIME, &times[1]);
	futimens(dir->lock_fd, times);
	buf_release(&text);
}

/* The inode and change time of a file that is never touched; nobody can choose either. */
json_t *session_dir_seal(const struct session_dir *dir, bool create)
{
	int fd = openat(dir->fd, DIR_SEAL,
			O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC | (create ? O_CREAT : 0),
			0600);
	struct stat status;
	json_t *seal = NULL;

	if (fd >= 0 && fstat(fd, &status) == 0 && (!create || fsync(fd) == 0))
		seal = json_textf("%llx-%llx-%lx", (unsigned long long)status.st_ino,
				  (long long)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
	file_close(&fd);
	return seal;
}

bool session_dir_sealed(const struct session_dir *dir, const json_t *object)
{
	json_t *seal = session_dir_seal(dir, false);
	bool matches = json_equal(seal, json_object_get(object, "seal"));

	json_decref(seal);
	return matches;
}

void session_dir_mark_unread(const struct session_dir *dir)
{
	file_replace_at(dir->fd, DIR_UNREAD, span_of(""), false);
}

int session_dir_open_wake(const struct session_dir *dir)
{
	/* A copy of the folder may have anything under that name. */
	unlinkat(dir->fd, WAKE_PIPE, 0);
	if (mkfifoat(dir->fd, WAKE_PIPE, 0600) < 0)
		return -1;
	return openat(dir->fd, WAKE_PIPE, O_RDWR | O_NONBLOCK | O_CLOEXEC);
}

bool session_dir_ring(const struct session_dir *dir, const char *pipe)
{
	struct stat status;
	int fd = openat(dir->fd, pipe, O_WRONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	/* A ring is a NUL, which a reader leaves out of any line that it lands in. A full pipe
	 * wakes the reader without it. */
	bool heard = fd >= 0 && fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode) &&
		     (write(fd, "", 1) == 1 || errno == EAGAIN);

	file_close(&fd);
	return heard;
}

/* A socket's address holds about 100 bytes, so it is named from inside the folder. */
static int open_socket(const struct session_dir *dir, const char *socket_name, bool serve)
{
	struct sockaddr_un name = { .sun_family = AF_UNIX };
	const struct sockaddr *address = (const struct sockaddr *)&name;
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);
	int cwd = platform_open_cwd();

	snprintf(name.sun_path, sizeof(name.sun_path), "%s", socket_name);
	if (fd < 0 || cwd < 0 || fchdir(dir->fd) < 0 ||
	    (serve ? bind(fd, address, sizeof(name)) < 0 || listen(fd, SOMAXCONN) < 0
		   : connect(fd, address, sizeof(name)) < 0))
		file_close(&fd);
	if (cwd >= 0 && fchdir(cwd) < 0)
		file_close(&fd);
	file_close(&cwd);
	return fd;
}

int session_dir_listen(const struct session_dir *dir, const char *name)
{
	unlinkat(dir->fd, name, 0);
	int fd = open_socket(dir, name, true);

	if (fd >= 0)
		fcntl(fd, F_SETFL, O_NONBLOCK);
	return fd;
}

int session_dir_connect(const struct session_dir *dir, const char *name)
{
	return open_socket(dir, name, false);
}

void session_dir_unlisten(const struct session_dir *dir, const char *name, int *fd)
{
	if (*fd >= 0)
		unlinkat(dir->fd, name, 0);
	file_close(fd);
}
