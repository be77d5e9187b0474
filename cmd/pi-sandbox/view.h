/* The files as they look from inside: a list of places, of which the deepest decides. Each function
 * exits with status 2 if it can't do what it says. */
#ifndef PI_SANDBOX_VIEW_H
#define PI_SANDBOX_VIEW_H

#include <stdbool.h>

#include "base/list.h"

enum access { HIDDEN, READ, WRITE, OWN_TMP, OWN_PROC, OWN_DEV, LINK };

struct place {
	char *path; /* real, but for a LINK's last name */
	enum access access;
};

struct view {
	struct place *places;
	size_t count;
};

/* The access to a real path; HIDDEN if no place holds it. */
enum access view_access(const struct view *view, const char *real);
/* Whether this very path was granted or restricted. */
bool view_has_place(const struct view *view, const char *real);
/* Gives a path that exists this access, and shows the links that lead to it. */
void view_grant(struct view *view, const char *path, enum access access);
/* Lowers a path's access to READ or HIDDEN, and keeps whatever leads to it from being replaced.
 * What is missing is made first, as a folder if path ends in a slash, so that no tool can make it.
 * Call it after the last grant. */
void view_restrict(struct view *view, const char *path, enum access most);
/* Appends bwrap's options for the view. The words last until the program ends. */
void view_add_options(struct view *view, struct list *argv);

#endif
