/* ripgrep follows every symbolic link or none. To have it follow those to files alone, it is told
 * to ignore each of the others. */
#ifndef PI_TOOL_LINKS_H
#define PI_TOOL_LINKS_H

#include "base/buf.h"

/* Starts as { 0 }. */
struct links {
	bool to_files;
	struct buf to_folders; /* as an ignore file in the folder that was surveyed */
	size_t entries;
};

/* False if the folder holds too much to look through. */
bool links_survey(struct links *links, const char *folder);

#endif
