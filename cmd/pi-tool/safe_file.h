/* Regular files, opened without hanging and changed without harm. Failures go to the call. */
#ifndef PI_TOOL_SAFE_FILE_H
#define PI_TOOL_SAFE_FILE_H

#include <sys/stat.h>

#include "tool.h"

struct safe_file {
	const char *path;   /* as the call gave it */
	const char *target; /* for a change: with its last links followed */
	int fd;             /* -1 for a file that is yet to be made */
	struct stat status;
};

/* Each opens the file that the call's "path" names. */
bool safe_file_open(struct call *call, struct safe_file *file);
/* Waits until no other call, in any process, is changing it. */
bool safe_file_open_to_change(struct call *call, struct safe_file *file, bool may_be_new);
/* All or nothing. From here on the process ignores requests to end, so that it can tell which. */
bool safe_file_replace(struct call *call, struct safe_file *file, struct span content);

#endif
