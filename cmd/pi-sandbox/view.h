/* The files as they look from inside: a list of places, of which the deepest decides. Each function
 * exits with status 2 if it can't do what it says. */
#ifndef PI_SANDBOX_VIEW_H
#define PI_SANDBOX_VIEW_H

#include "base/list.h"

enum access {
	HIDDEN,
	READ,
	WRITE,
	CACHE,   /* readable; writes go to a private layer */
	PRIVATE, /* the session's own folder stands here */
	OWN_PROC,
	OWN_DEV,
	LINK, /* a link on the way to another place */
};

struct place {
	char *path;         /* real, but for a LINK's last name */
	const char *source; /* what is shown there: usually `path` itself */
	enum access access;
	bool is_mount_only; /* Landlock has no need to protect it */
};

struct view {
	struct place *places;
	size_t count;
};

#define FOR_EACH_PLACE(place, view)                                                                \
	for (const struct place *(place) = (view)->places;                                         \
	     (place) && (place) < (view)->places + (view)->count; (place)++)

/* The deepest place that holds a real path, or NULL. */
const struct place *view_holder(const struct view *view, const char *real);
/* The place that holds this place's parent folder, or NULL. */
const struct place *view_around(const struct view *view, const struct place *place);
/* The access to a real path; HIDDEN if no place holds it. */
enum access view_access(const struct view *view, const char *real);
/* Whether what lies at a real path outside can be read inside. */
bool view_shows(const struct view *view, const char *real);
/* Whether this very path was granted or restricted. */
bool view_has_place(const struct view *view, const char *real);
/* Gives a path this access, and shows the links that lead to it. The result is good until the
 * view next changes. */
struct place *view_grant(struct view *view, const char *path, enum access access);
/* Makes a path readable, unless it is NULL, missing or readable already. */
void view_show(struct view *view, const char *path);
/* Lowers a path's access to READ or HIDDEN, and keeps whatever leads to it from being replaced.
 * What is missing is made first, as a folder if path ends in a slash, so that no tool can make it.
 * Call it after the last grant of WRITE. */
void view_restrict(struct view *view, const char *path, enum access most);
/* Puts each place before the places inside it. */
void view_sort(struct view *view);

#endif
