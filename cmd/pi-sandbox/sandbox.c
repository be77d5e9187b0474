#include "sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/program.h"
#include "tree.h"

void sandbox_grant_write(struct sandbox *box, const char *path)
{
	list_add(&box->writable, view_grant(&box->view, path, WRITE)->path);
}

const char *const *sandbox_writable(const struct sandbox *box)
{
	static const char *const none[] = { NULL };

	return box->writable.count ? box->writable.items : none;
}

void sandbox_protect(struct sandbox *box, const char *path)
{
	char *real = path_resolve(path, NULL);

	if (access(path, F_OK) == 0)
		view_restrict(&box->view, path, READ);
	else if (real && view_access(&box->view, real) == WRITE && !list_has(&box->absent, real))
		list_add(&box->absent, real);
}

char *sandbox_private(const struct sandbox *box, const char *name)
{
	char *path = xformat("%s/%s", box->private_folder, name);
	int fd = tree_make_folder(path);

	if (fd < 0)
		die(EXIT_USAGE, "cannot make %s: %s", path, strerror(errno));
	close(fd);
	return path;
}

void sandbox_write(const char *folder, const char *name, struct span content, mode_t mode)
{
	int fd = tree_make_folder(folder);

	if (fd < 0 || file_replace_at(fd, name, content, false) < 0 ||
	    fchmodat(fd, name, mode, 0) < 0)
		die(EXIT_USAGE, "cannot write in %s: %s", folder, strerror(errno));
	close(fd);
}

void sandbox_note(const char *private_folder, const char *name, const char *line)
{
	int fd = open(xformat("%s/%s", private_folder, name),
		      O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);

	file_write_all(fd, span_of(xformat("%s\n", line)));
	file_close(&fd);
	complain("%s", line);
}

/* bwrap would follow a link that a tool had left on the way, and make the mount point outside. */
void sandbox_make_way(const struct place *around, const struct place *place, const char *target)
{
	char *path = xformat("%s%s", around->source, place->path + strlen(around->path));
	bool is_folder = !target && file_is_folder(place->source);
	int fd = is_folder ? tree_make_folder(path) : tree_make_parent(path);
	const char *name = tree_name(path), *linked = tree_read_link(path);
	struct stat status;

	if (fd < 0)
		die(EXIT_USAGE, "cannot make %s: %s", path, strerror(errno));
	if (!is_folder && !(target && linked && !strcmp(linked, target))) {
		bool exists = fstatat(fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0;

		if (exists && (target || !S_ISREG(status.st_mode)))
			tree_clear(fd, name);
		if ((target ? symlinkat(target, fd, name) : mknodat(fd, name, S_IFREG, 0)) < 0 &&
		    errno != EEXIST)
			die(EXIT_USAGE, "cannot make %s: %s", path, strerror(errno));
	}
	close(fd);
}
