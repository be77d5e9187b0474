/* Finding the Markdown files that may be skills or templates. */
#ifndef PI_PROMPT_SEARCH_H
#define PI_PROMPT_SEARCH_H

#include "base/list.h"

/* Where a search takes files from; any of these together. */
enum {
	SEARCH_TOP = 1,    /* NAME.md directly in the folder */
	SEARCH_BELOW = 2,  /* NAME.md in its subfolders */
	SEARCH_SKILLS = 4, /* SKILL.md at any depth; its folder is then searched no further */
};

/* Adds paths, in order of name, which are the caller's to free. `path` may be one file itself. */
void search(const char *path, int where, struct list *found);

#endif
