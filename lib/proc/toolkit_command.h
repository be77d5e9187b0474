/* The toolkit's other programs, for front ends that are made of them. */
#ifndef PI_TOOLKIT_COMMAND_H
#define PI_TOOLKIT_COMMAND_H

#include "base/list.h"
#include "proc/job.h"

/* Starts the program that words->items[0] names, as `how` says but for its argv. Its stderr is
 * only kept. NULL, with the reason appended to *error, if it could not start. */
struct job *toolkit_command_start(const struct list *words, struct spawn how, struct buf *error);
/* Runs one to its end, on the reactor. Appends its stdout to *output (optional) and, if it fails,
 * its complaint to *error. Returns its exit status, which is 127 if it could not start. */
int toolkit_command_run(const struct list *words, struct group *group, struct span input,
			struct buf *output, struct buf *error);
/* The second half of that, for a job that was started as `name`, or is NULL. If the program
 * succeeds, its stderr goes to *notices (optional). */
int toolkit_command_finish(struct job *job, const char *name, struct span input, struct buf *output,
			   struct buf *notices, struct buf *error);

#endif
