#include "session/private.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/file.h"
#include "base/path.h"
#include "session/dir.h"
#include "session/lock.h"

#define DIR_PRIVATE "sandbox"
/* A link from a private folder in the state folder to its session. */
#define PRIVATE_OWNER "session"

enum { MOVED_KEPT_SECONDS = 30 * 24 * 60 * 60 };

/* What build tools leave in a home directory, and can fetch or make again. */
#define CACHES                                                                                     \
	".cache|.ccache|.npm|.node-gyp|.yarn|.bun|.local/share/pnpm|.local/state/pnpm|.gradle|"    \
	".cargo/registry|.cargo/git|.cargo/.global-cache|"                                         \
	".cargo/.package-cache|.cargo/.package-cache-mutate|.m2/repository|.m2/wrapper|.nuget|"    \
	".dotnet|go/pkg|.config/go/telemetry|.conda|.rustup"

char *sandbox_state_path(const char *name)
{
	char *state = dirs_state("sandbox");
	char *path = state ? xformat("%s/%s", state, name) : NULL;

	free(state);
	return path;
}

/* A folder that came from elsewhere may link anywhere, so only our own kind of link counts. */
static bool is_in_state_folder(const char *real)
{
	char *folders = sandbox_state_path(SANDBOX_FOLDERS);
	char *real_folders = folders ? realpath(folders, NULL) : NULL;
	bool is_in = real_folders && span_is(dirs_parent(span_of(real)), real_folders);

	free(real_folders);
	free(folders);
	return is_in;
}

char *session_private_path(const char *session_path)
{
	char *path = session_dir_path(session_path, DIR_PRIVATE), *real = NULL;
	struct stat status;

	if (lstat(path, &status) == 0 && (real = realpath(path, NULL)) &&
	    !S_ISDIR(status.st_mode) && !is_in_state_folder(real)) {
		free(real);
		real = NULL;
	}
	free(path);
	return real;
}

static char *make_in_state_folder(void)
{
	char *path = sandbox_state_path(SANDBOX_FOLDERS "/XXXXXX");
	bool made = path && file_make_parent_dirs(path, 0700) == 0 && mkdtemp(path);
	char *real = made ? realpath(path, NULL) : NULL;

	free(path);
	return real;
}

char *session_private_make(const char *session_path, bool elsewhere)
{
	if (!session_path)
		return make_in_state_folder();
	char *found = session_private_path(session_path);
	if (found)
		return found;
	char *path = session_dir_path(session_path, DIR_PRIVATE);
	char *target = elsewhere ? make_in_state_folder() : NULL;
	struct stat status;

	if (lstat(path, &status) == 0 && !(found = session_private_path(session_path)))
		unlink(path);
	if (!elsewhere)
		file_make_dirs(path, 0700);
	/* Of two sandboxes that start together, the first to make the link wins. */
	if (target && (file_make_parent_dirs(path, 0700) < 0 || symlink(target, path) < 0))
		rmdir(target);
	free(found);
	free(target);
	free(path);
	return session_private_path(session_path);
}

/* Links, and empty files with no permissions, don't count: the sandbox makes those itself. */
static bool holds_files(struct buf *path, size_t home_len)
{
	struct list names = dirs_list(path->data);
	bool found = errno && errno != ENOENT;
	size_t len = path->len;
	struct stat status;

	for (size_t i = 0; !found && i < names.count; i++, buf_set_len(path, len)) {
		buf_printf(path, "/%s", names.items[i]);
		if (is_one_of(path->data + home_len + 1, CACHES) || lstat(path->data, &status) < 0)
			continue;
		if (S_ISDIR(status.st_mode))
			found = holds_files(path, home_len);
		else
			found = S_ISREG(status.st_mode) &&
				(status.st_size || status.st_mode & 0777);
	}
	list_release_with_items(&names);
	return found;
}

bool private_has_files(const char *private_path)
{
	struct buf home = { 0 };

	buf_printf(&home, "%s/" PRIVATE_HOME, private_path);
	bool found = holds_files(&home, home.len);
	buf_release(&home);
	return found;
}

void private_mark_in_use(const char *private_path, const char *session_path)
{
	int folder = open(private_path, O_RDONLY | O_CLOEXEC); /* stays open, for the lock */
	char *owner = session_path ? dirs_absolute(session_path) : NULL;

	lock_try_shared(folder, 0);
	if (owner && is_in_state_folder(private_path)) {
		unlinkat(folder, PRIVATE_OWNER, 0);
		if (symlinkat(owner, folder, PRIVATE_OWNER) < 0)
			complain("cannot write to %s: %s", private_path, strerror(errno));
	}
	free(owner);
}

static bool has_lost_its_session(const char *private_path)
{
	char *link = dirs_join(span_of(private_path), PRIVATE_OWNER);
	struct stat status;
	bool is_lost = lstat(link, &status) == 0 && access(link, F_OK) < 0 && errno == ENOENT;
	char *session = is_lost ? path_resolve(link, NULL) : NULL;
	char *place = session ? span_copy(dirs_parent(span_of(session))) : NULL;

	/* If the place of the session is gone too, the project may only have moved. */
	is_lost = place &&
		  (file_is_folder(place) || time(NULL) - status.st_mtime > MOVED_KEPT_SECONDS);
	free(place);
	free(session);
	free(link);
	return is_lost;
}

void private_sweep(const char *own_path)
{
	char *all = sandbox_state_path(SANDBOX_FOLDERS);
	struct list names = dirs_list(all);

	for (size_t i = 0; i < names.count; i++) {
		char *path = dirs_join(span_of(all), names.items[i]);
		bool is_own = own_path && !strcmp(strrchr(own_path, '/') + 1, names.items[i]);
		int fd = !is_own && has_lost_its_session(path) ? open(path, O_RDONLY | O_CLOEXEC)
							       : -1;

		if (fd >= 0 && !lock_is_held(fd, 0, NULL) && !private_has_files(path))
			file_remove_tree(path);
		file_close(&fd);
		free(path);
	}
	list_release_with_items(&names);
	free(all);
}
