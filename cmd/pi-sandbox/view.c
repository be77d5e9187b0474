#include "view.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/file.h"
#include "base/path.h"
#include "base/program.h"

static const struct place *holder_of(const struct view *view, const char *real)
{
	const struct place *deepest = NULL;

	for (size_t i = 0; i < view->count; i++) {
		const struct place *place = &view->places[i];

		if (path_is_within(real, place->path) &&
		    (!deepest || strlen(place->path) > strlen(deepest->path)))
			deepest = place;
	}
	return deepest;
}

enum access view_access(const struct view *view, const char *real)
{
	const struct place *holder = holder_of(view, real);

	return holder ? holder->access : HIDDEN;
}

bool view_has_place(const struct view *view, const char *real)
{
	const struct place *holder = holder_of(view, real);

	return holder && !strcmp(holder->path, real);
}

static bool is_shown(enum access access)
{
	return access == READ || access == WRITE;
}

static void set(struct view *view, const char *real, enum access access)
{
	struct place *place = (struct place *)holder_of(view, real);

	if (!place || strcmp(place->path, real) != 0) {
		view->places = xgrow(view->places, view->count, sizeof(*view->places));
		place = &view->places[view->count++];
		place->path = xstrdup(real);
	}
	place->access = access;
}

static char *resolve(const char *path, struct list *links)
{
	char *real = path_resolve(path, links);

	if (!real)
		die(EXIT_USAGE, "%s: %s", path, strerror(errno));
	return real;
}

void view_grant(struct view *view, const char *path, enum access access)
{
	struct list links = { 0 };
	char *real = resolve(path, &links);

	/* A tool that can change a link on the way could choose what the next run's tools reach. */
	for (size_t i = 0; i < links.count; i++) {
		if (view_access(view, links.items[i]) == WRITE && view_access(view, real) != WRITE)
			die(EXIT_USAGE,
			    "%s is a link that a tool can change; remove it, or name %s instead",
			    links.items[i], real);
		set(view, links.items[i], LINK);
	}
	set(view, real, access);
	list_release_with_items(&links);
	free(real);
}

/* A mount point can't be renamed, so each folder between real and its holder becomes one. */
static void pin_folders_above(struct view *view, const char *real)
{
	char *folder = span_copy(dirs_parent(span_of(real)));

	if (*folder)
		pin_folders_above(view, folder);
	if (*folder && view_access(view, folder) == WRITE)
		set(view, folder, WRITE);
	free(folder);
}

/* Returns false if no tool could make it either. */
static bool make(const char *real, bool as_folder)
{
	char *parent = span_copy(dirs_parent(span_of(real)));
	struct stat status;
	bool is_foreign = stat(parent, &status) == 0 && status.st_uid != geteuid();
	int fd = -1;

	free(parent);
	if (as_folder ? file_make_dirs(real, 0700) == 0
		      : (fd = open(real, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) >= 0) {
		file_close(&fd);
		return true;
	}
	if (errno != EROFS && !(errno == EACCES && is_foreign))
		die(EXIT_USAGE, "cannot protect %s: %s", real, strerror(errno));
	return false;
}

/* Nothing can be mounted on a link, so it is the link's folder that becomes read-only. */
static void freeze_link(struct view *view, const char *link, const char *real)
{
	char *folder = span_copy(dirs_parent(span_of(link)));
	char *outer = span_copy(dirs_parent(span_of(folder)));

	if (view_access(view, folder) == WRITE && view_access(view, outer) != WRITE)
		die(EXIT_USAGE,
		    "cannot protect %s, a link that a tool could replace; use %s itself instead",
		    link, real);
	if (view_access(view, folder) == WRITE)
		view_restrict(view, folder, READ);
	free(outer);
	free(folder);
}

void view_restrict(struct view *view, const char *path, enum access most)
{
	struct list links = { 0 };
	char *real = resolve(path, &links);

	for (size_t i = 0; i < links.count; i++)
		freeze_link(view, links.items[i], real);
	enum access now = view_access(view, real);
	if (is_shown(now) && now > most &&
	    (access(real, F_OK) == 0 ||
	     (now == WRITE && make(real, path[strlen(path) - 1] == '/')))) {
		pin_folders_above(view, real);
		set(view, real, most);
	}
	list_release_with_items(&links);
	free(real);
}

static int by_path(const void *a, const void *b)
{
	return strcmp(((const struct place *)a)->path, ((const struct place *)b)->path);
}

static void add_link(const struct view *view, const char *link, struct list *argv)
{
	char *folder = span_copy(dirs_parent(span_of(link)));
	char *target = xcalloc(PATH_MAX, 1);
	enum access around = view_access(view, *folder ? folder : "/");

	if ((around == HIDDEN || around == OWN_TMP) && readlink(link, target, PATH_MAX - 1) > 0)
		list_add_words(argv, WORDS("--symlink", target, link));
	else
		free(target);
	free(folder);
}

static void add_place(const struct view *view, const struct place *place, struct list *argv)
{
	static const char *const options[] = {
		[HIDDEN] = "--tmpfs",  [READ] = "--ro-bind",  [WRITE] = "--bind",
		[OWN_TMP] = "--tmpfs", [OWN_PROC] = "--proc", [OWN_DEV] = "--dev",
	};

	if (place->access == LINK)
		add_link(view, place->path, argv);
	else if (place->access == HIDDEN && !file_is_folder(place->path))
		list_add_words(argv, WORDS("--ro-bind", "/dev/null", place->path));
	else
		list_add_words(argv, WORDS(options[place->access], place->path,
					   is_shown(place->access) ? place->path : NULL));
}

void view_add_options(struct view *view, struct list *argv)
{
	const struct place *end = view->places + view->count;

	qsort(view->places, view->count, sizeof(*view->places), by_path);
	for (const struct place *place = view->places; place < end; place++)
		add_place(view, place, argv);
	/* Even with no capability, root could write the kernel's settings in /proc. */
	for (const struct place *place = view->places; place < end; place++)
		if (place->access == HIDDEN || place->access == OWN_PROC)
			list_add_words(argv, WORDS("--remount-ro", place->path));
	if (view_access(view, "/") == HIDDEN)
		list_add_words(argv, WORDS("--remount-ro", "/"));
}
