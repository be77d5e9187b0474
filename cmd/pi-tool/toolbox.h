/* The tools on offer: the built-in ones, and executables found through their manifests. */
#ifndef PI_TOOL_TOOLBOX_H
#define PI_TOOL_TOOLBOX_H

#include "base/list.h"
#include "tool.h"

struct toolbox {
	struct tool *tools;
	size_t count;
	json_t *kept; /* all that the tools point into */
	struct timeouts timeouts;
	char *folder; /* the working directory, or NULL if it has no name */
};

/* Looks in `dirs`, then PI_TOOL_PATH, then the user's configuration; the first of a name wins,
 * also over a built-in tool. Exits if one of `dirs` can't be read. */
void toolbox_fill(struct toolbox *box, const struct list *dirs);
const struct tool *toolbox_find(const struct toolbox *box, const char *name);
/* A new {"type":"tools"} record. */
json_t *toolbox_describe(const struct toolbox *box, bool can_stay);

/* manifest.c: returns a new reference, which *tool points into. Or says on stderr what is wrong,
 * and returns NULL. */
json_t *manifest_load(const char *path, struct tool *tool);

#endif
