/* What an undo or redo has to tell the user: a set of names for each outcome. */
#ifndef PI_CHECKPOINT_REPORT_H
#define PI_CHECKPOINT_REPORT_H

#include <stdbool.h>

#include "base/compiler.h"

enum outcome {
	EDITED,     /* changed since by someone else, so that nothing may be restored */
	RESTORED,   /* files, and parts of repositories */
	REMOVED,    /* files that were not there before */
	TAKEN_BACK, /* restored or removed, but changed during a command, so perhaps not by the
		       agent */
	KEPT,       /* the refs that keep commits which left their branch */
	LEFT,       /* not the agent's to take back, or never looked into */
	LOST,       /* can never be restored */
	STRAY,      /* moved in from a place that no snapshot has */
	FAILED,     /* can be tried again; each name ends in the reason */
	OUTCOME_COUNT
};

void report_add(enum outcome outcome, const char *format, ...) PRINTF_LIKE(2);
bool report_has(enum outcome outcome);
void report_clear(enum outcome outcome);
/* If there are such names, says `before`, the names and `after` on one line of stderr. A long list
 * is cut short, unless it names what was not restored. */
void report_say(enum outcome outcome, const char *before, const char *after);

#endif
