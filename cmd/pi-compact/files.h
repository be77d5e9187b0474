/* The files that an agent has read and changed. A summary is followed by their paths, in pi's form,
 * since a model may leave them out. */
#ifndef PI_COMPACT_FILES_H
#define PI_COMPACT_FILES_H

#include "json/json.h"

struct files {
	json_t *read, *changed; /* sets of paths, the most recent last */
};

/* Starts from the lists at the end of an earlier summary, and returns that summary without them. */
struct span files_open(struct files *files, struct span earlier_summary);
/* Adds the paths of the calls that succeeded. */
void files_add_messages(struct files *files, const json_t *messages);
/* Appends the lists that are not empty. */
void files_add_lists(const struct files *files, struct buf *summary);
void files_release(struct files *files);

#endif
