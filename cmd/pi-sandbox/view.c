#include "view.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "base/program.h"
#include "tree.h"

const struct place *view_holder(const struct view *view, const char *real)
{
	const struct place *deepest = NULL;

	FOR_EACH_PLACE (place, view)
		if (path_is_within(real, place->path) &&
		    (!deepest || strlen(place->path) > strlen(deepest->path)))
			deepest = place;
	return deepest;
}

const struct place *view_around(const struct view *view, const struct place *place)
{
	return place->path[1] ? view_holder(view, tree_parent(place->path)) : NULL;
}

enum access view_access(const struct view *view, const char *real)
{
	const struct place *holder = view_holder(view, real);

	return holder ? holder->access : HIDDEN;
}

bool view_has_place(const struct view *view, const char *real)
{
	const struct place *holder = view_holder(view, real);

	return holder && !strcmp(holder->path, real);
}

bool view_shows(const struct view *view, const char *real)
{
	enum access access = view_access(view, real);

	return access == READ || access == WRITE || access == CACHE;
}

static struct place *set(struct view *view, const char *real, enum access access)
{
	struct place *place = (struct place *)view_holder(view, real);

	if (!place || strcmp(place->path, real) != 0) {
		view->places = xgrow(view->places, view->count, sizeof(*view->places));
		place = &view->places[view->count++];
		*place = (struct place){ .path = xstrdup(real) };
	}
	place->access = access;
	place->source = place->path;
	return place;
}

static char *resolve(const char *path, struct list *links)
{
	char *real = path_resolve(path, links);

	if (!real)
		die(EXIT_USAGE, "%s: %s", path, strerror(errno));
	return real;
}

struct place *view_grant(struct view *view, const char *path, enum access access)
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
	return set(view, real, access);
}

void view_show(struct view *view, const char *path)
{
	char *real = path ? realpath(path, NULL) : NULL;

	if (real && !view_shows(view, real)) {
		view_grant(view, path, READ);
	} else if (real && strcmp(real, path) != 0) {
		struct list links = { 0 };

		resolve(path, &links);
		for (size_t i = 0; i < links.count; i++)
			if (!view_shows(view, links.items[i]))
				set(view, links.items[i], LINK);
	}
}

/* A mount point can't be renamed, so each folder between real and its holder becomes one. */
static void pin_folders_above(struct view *view, const char *real)
{
	char *folder = tree_parent(real);

	if (*folder)
		pin_folders_above(view, folder);
	if (*folder && view_access(view, folder) == WRITE)
		set(view, folder, WRITE);
}

/* Returns false if no tool could make it either. */
static bool make(const char *real, bool as_folder)
{
	char *parent = tree_parent(real);
	struct stat status;
	bool is_foreign = stat(parent, &status) == 0 && status.st_uid != geteuid();
	int fd = -1;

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
	char *folder = tree_parent(link);
	char *outer = tree_parent(folder);

	if (view_access(view, folder) == WRITE && view_access(view, outer) != WRITE)
		die(EXIT_USAGE,
		    "cannot protect %s, a link that a tool could replace; use %s itself instead",
		    link, real);
	if (view_access(view, folder) == WRITE)
		view_restrict(view, folder, READ);
}

void view_restrict(struct view *view, const char *path, enum access most)
{
	struct list links = { 0 };
	char *real = resolve(path, &links);

	for (size_t i = 0; i < links.count; i++)
		freeze_link(view, links.items[i], real);
	enum access now = view_access(view, real);
	if (view_shows(view, real) && now > most &&
	    (access(real, F_OK) == 0 ||
	     (now == WRITE && make(real, path[strlen(path) - 1] == '/')))) {
		pin_folders_above(view, real);
		set(view, real, most);
	}
}

static int by_path(const void *a, const void *b)
{
	return strcmp(((const struct place *)a)->path, ((const struct place *)b)->path);
}

void view_sort(struct view *view)
{
	qsort(view->places, view->count, sizeof(*view->places), by_path);
}
