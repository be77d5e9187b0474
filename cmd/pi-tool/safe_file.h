/* Regular files, opened without hanging and changed without harm. Failures go to the call. */
#ifndef PI_TOOL_SAFE_FILE_H
#define PI_TOOL_SAFE_FILE_H

#include <sys/stat.h>

#include "tool.h"

struct safe_file {
	const char *path;   /* as the call gave it */
	const char *target; /* for a change: with its links followed */
	int fd;             /* -1 for a file that is yet to be made */
	struct stat status;
};

/* As call_fail_on(), but a path that is missing gets the names that are nearest to it. */
bool safe_file_fail(struct call *call, const char *verb, const char *path);

/* Each opens the file that the call's "path" names. */
bool safe_file_open(struct call *call, struct safe_file *file);
/* Waits until no other call, in any process, is changing it. */
bool safe_file_open_to_change(struct call *call, struct safe_file *file, bool may_be_new);
/* All or nothing. From here on the process ignores signals to end, so that it reports the outcome.
 */
bool safe_file_replace(struct call *call, struct safe_file *file, struct span content);

#endif
