#define _GNU_SOURCE
#include "bubblewrap.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/platform.h"
#include "base/program.h"
#include "environment.h"
#include "keeper.h"
#include "proc/process.h"
#include "tree.h"

enum { COMPLAINT_MAX = 4096 };

static char *scratch_name(void)
{
	return xformat("work/%ld", (long)getpid());
}

static void add_cache(const struct sandbox *box, const struct place *place, bool overlays,
		      struct list *argv)
{
	unsigned long long id = span_hash(span_of(place->path));

	if (overlays)
		list_add_words(argv,
			       WORDS("--overlay-src", place->path, "--overlay",
				     sandbox_private(box, xformat("layers/%llx", id)),
				     sandbox_private(box, xformat("%s/%llx", scratch_name(), id)),
				     place->path));
	else if (!sandbox_has_network(box))
		list_add_words(argv, WORDS("--ro-bind", place->path, place->path));
}

static void add_place(const struct sandbox *box, const struct place *place, bool overlays,
		      struct list *argv)
{
	const struct place *around = view_around(&box->view, place);
	const char *target = place->access == LINK ? tree_read_link(place->path) : NULL;

	if (around && strcmp(around->source, around->path) != 0)
		sandbox_make_way(around, place, target);
	switch (place->access) {
	case LINK:
		if (target && (!around || around->access == HIDDEN))
			list_add_words(argv, WORDS("--symlink", target, place->path));
		break;
	case HIDDEN:
		list_add_words(argv, file_is_folder(place->path)
					     ? WORDS("--tmpfs", place->path)
					     : WORDS("--ro-bind", "/dev/null", place->path));
		break;
	case CACHE:
		add_cache(box, place, overlays, argv);
		break;
	case OWN_PROC:
	case OWN_DEV:
		list_add_words(argv,
			       WORDS(place->access == OWN_PROC ? "--proc" : "--dev", place->path));
		break;
	default:
		list_add_words(argv, WORDS(place->access == READ ||
							   (place->access == WRITE && box->is_trial)
						   ? "--ro-bind"
						   : "--bind",
					   place->source, place->path));
	}
}

static void add_options(const struct sandbox *box, bool overlays, struct list *argv)
{
	list_add_words(argv, WORDS("--unshare-ipc", "--unshare-pid", "--unshare-uts",
				   "--unshare-cgroup-try", "--cap-drop", "ALL", "--as-pid-1",
				   "--die-with-parent", "--chdir", box->directory));
	if (!box->network)
		list_add(argv, "--unshare-net");
	/* In a user namespace, root has no power over the files of other users. */
	list_add_words(argv, box->overrides_owner ? WORDS("--cap-add", "CAP_DAC_OVERRIDE",
							  "--cap-add", "CAP_FOWNER")
						  : WORDS("--unshare-user-try"));
	FOR_EACH_PLACE (place, &box->view)
		add_place(box, place, overlays, argv);
	/* Even with no capability, root could write the kernel's settings in /proc. */
	FOR_EACH_PLACE (place, &box->view)
		if (place->access == OWN_PROC ||
		    (place->access == HIDDEN && file_is_folder(place->path)))
			list_add_words(argv, WORDS("--remount-ro", place->path));
	if (view_access(&box->view, "/") == HIDDEN)
		list_add_words(argv, WORDS("--remount-ro", "/"));
}

/* bwrap gets a session of its own, so the command has no terminal, and only the keeper gives it
 * signals. bwrap's environment is the command's, since /proc shows both inside. */
static int start(const struct sandbox *box, const struct list *argv, struct buf *complaint)
{
	const char *home = box->home ? getenv("HOME") : "/tmp";
	char **inside = (char **)environment_make(box, home, NULL).items, **outside = environ;
	int ends[2], errors[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0 ||
	    platform_pipe(errors) < 0)
		die(EXIT_USAGE, "cannot start the sandbox: %s", strerror(errno));
	environ = inside;
	pid_t pid = spawn(
		&(struct spawn){ .argv = argv->items,
				 .new_session = true,
				 .fds = { [STDERR_FILENO] = errors[1], [KEEPER_FD] = ends[1] } });
	environ = outside;
	buf_clear(complaint);
	buf_add_text(complaint, pid < 0 ? strerror(errno) : "");
	close(ends[1]);
	close(errors[1]);
	if (keeper_receive(ends[0], NULL) >= 0)
		return ends[0];
	file_read_all(errors[0], complaint, COMPLAINT_MAX);
	close(ends[0]);
	close(errors[0]);
	if (pid > 0)
		waitpid(pid, NULL, 0);
	return -1;
}

int bubblewrap_start(const struct sandbox *box, const struct list *command, struct buf *error)
{
	char *bwrap = path_find_program_outside("bwrap", sandbox_writable(box));
	struct buf complaint = { 0 };
	bool has_caches = false;

	if (!bwrap) {
		buf_add_text(error, "the sandbox needs bwrap; install the package bubblewrap");
		return -1;
	}
	FOR_EACH_PLACE (place, &box->view)
		has_caches |= place->access == CACHE;
	/* An overlay needs bwrap 0.11, and a file system that can hold its layer. */
	for (int overlays = has_caches; overlays >= 0; overlays--) {
		struct list argv = { 0 };

		list_add(&argv, bwrap);
		add_options(box, overlays, &argv);
		list_add_words(&argv, WORDS("--", program_toolkit_path("pi-sandbox"),
					    box->hosts.count ? KEEPER_WITH_PROXY : KEEPER_ALONE));
		list_add_all(&argv, command);
		int fd = start(box, &argv, &complaint);
		if (fd >= 0)
			return fd;
	}
	buf_printf(error, "bubblewrap can't make the sandbox here (%s)",
		   span_copy(span_trim(buf_span(&complaint))));
	return -1;
}

void bubblewrap_tidy(const struct sandbox *box)
{
	file_remove_tree(xformat("%s/%s", box->private_folder, scratch_name()));
}
