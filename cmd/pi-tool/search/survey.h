/* A look at the folders that ripgrep will search, for what it can't tell us. It lists no empty
 * folder, and it follows every symbolic link or none. To have it follow the links to files alone,
 * it is told to ignore each of the others. */
#ifndef PI_TOOL_SURVEY_H
#define PI_TOOL_SURVEY_H

#include "base/buf.h"
#include "base/list.h"

/* Starts as { 0 }. */
struct survey {
	bool has_links_to_files;
	struct buf links_to_folders; /* as an ignore file in the folder that was surveyed */
	struct list folders;         /* as "a/b/", in ripgrep's order */
	size_t entries;
};

/* False if the folder holds too much to look through. `folder` is a real path. */
bool survey_folder(struct survey *survey, const char *folder);

#endif
