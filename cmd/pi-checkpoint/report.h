/* What an undo or redo has to tell the user. */
#ifndef PI_CHECKPOINT_REPORT_H
#define PI_CHECKPOINT_REPORT_H

#include "json/json.h"

/* Each field is a set of names. */
struct report {
	json_t *edited;   /* changed since by someone else, so that nothing may be restored */
	json_t *restored; /* files, and parts of repositories */
	json_t *unsure;   /* restored, but changed during a command, so perhaps not by the agent */
	json_t *left;     /* not the agent's to take back, or never looked into */
	json_t *lost;     /* can never be restored */
	json_t *strays;   /* moved in from a place that no snapshot has */
	json_t *failed;   /* can be tried again; each name ends in the reason */
	json_t *commits;  /* taken off a branch */
};

struct report report_new(void);
void report_add(json_t *set, const char *format, ...) PRINTF_LIKE(2);
/* If the set is not empty, says `before`, its names, and `after` on one line of stderr. Only the
 * first `count_max` are named. */
void report_say(json_t *set, size_t count_max, const char *before, const char *after);
void report_release(struct report *report);

#endif
