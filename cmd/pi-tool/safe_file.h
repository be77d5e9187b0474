/* Regular files, opened without hanging and changed without harm. Failures go to the call. */
#ifndef PI_TOOL_SAFE_FILE_H
#define PI_TOOL_SAFE_FILE_H

#include <sys/stat.h>

#include "tool.h"

struct regular {
	char *path;   /* as the call gave it */
	char *target; /* for a change: with its last links followed */
	int fd;       /* -1 for a file that is yet to be made */
	struct stat status;
};

/* Each opens the file that the call's "path" names. Call regular_close() whatever they return. */
bool regular_open(struct call *call, struct regular *file);
/* Waits until no other call, in any process, is changing it. */
bool regular_open_to_change(struct call *call, struct regular *file, bool may_be_new);
/* All or nothing. From here on the process ignores requests to end, so that it can tell which. */
bool regular_replace(struct call *call, struct regular *file, struct span content);
void regular_close(struct regular *file);

#endif
