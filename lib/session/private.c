#include "session/private.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/file.h"
#include "session/dir.h"

#define DIR_PRIVATE "sandbox"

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
	DIR *folder = opendir(path->data);
	bool found = !folder && errno != ENOENT;
	size_t len = path->len;
	struct stat status;

	for (const struct dirent *entry; folder && !found && (entry = readdir(folder));) {
		buf_printf(path, "/%s", entry->d_name);
		if (!is_one_of(entry->d_name, ".|..") &&
		    !is_one_of(path->data + home_len + 1, CACHES) &&
		    lstat(path->data, &status) == 0)
			found = S_ISDIR(status.st_mode)
					? holds_files(path, home_len)
					: S_ISREG(status.st_mode) &&
						  (status.st_size || status.st_mode & 0777);
		buf_set_len(path, len);
	}
	if (folder)
		closedir(folder);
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

bool session_private_has_files(const char *session_path)
{
	char *path = session_private_path(session_path);
	bool found = path && private_has_files(path);

	free(path);
	return found;
}

void session_private_remove(const char *session_path)
{
	char *path = session_private_path(session_path);

	if (path)
		file_remove_tree(path);
	free(path);
}
