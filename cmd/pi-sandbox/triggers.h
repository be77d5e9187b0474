/* Triggers are the files from which git or pi takes commands to run: a repository's hooks and
 * config, and .pi folders. */
#ifndef PI_SANDBOX_TRIGGERS_H
#define PI_SANDBOX_TRIGGERS_H

#include "base/list.h"

struct triggers {
	struct list git_dirs;  /* repositories, whatever their folders are called */
	struct list git_files; /* files and links called .git, which lead to a repository */
	struct list pi_folders;
	struct list environments; /* Python's: no triggers, but one walk finds both */
};

/* Adds all that lies below the real paths in `folders`. With `unlock`, it also gives the user back
 * the right to read folders of their own, which a tool could take to hide a trigger. */
void triggers_find(struct triggers *found, const struct list *folders, bool unlock);

#endif
