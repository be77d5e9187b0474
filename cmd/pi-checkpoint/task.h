/* What has to be done to each file of a plan. Working that out changes nothing in the project. */
#ifndef PI_CHECKPOINT_TASK_H
#define PI_CHECKPOINT_TASK_H

#include "plan.h"

struct task {
	struct item now, wanted;
	struct task *source; /* where the wanted item is now, if it only has to be moved */
	bool is_source;      /* what is here has yet to be moved to its place */
	bool is_done;
	int error; /* why the last attempt failed */
};

struct tasks {
	struct task *all; /* parents come before what they hold */
	size_t count;
	struct listing paths; /* what was expected at each, in the same order */
};

#define FOR_EACH_TASK(each, tasks)                                                                 \
	for (struct task * (each) = (tasks)->all;                                                  \
	     (each) && (each) < (tasks)->all + (tasks)->count; (each)++)

/* Looks at the project, and stores all that would be removed or overwritten. Reports what has been
 * edited since, and what is lost. `resumes` says that an earlier attempt was cut short. */
void tasks_make(struct tasks *tasks, struct plan *plan, bool resumes);
struct task *tasks_find(struct tasks *tasks, const char *path);
/* Gives the changes of the step that would reverse the tasks. */
void tasks_list_reverse(const struct tasks *tasks, struct listing *changes);

#endif
