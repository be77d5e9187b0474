/* For the fuzzers of front ends: stands in for toolkit_command.c, so that no program is started.
 * Each one that is asked prints `canned_answer`, or fails if that is empty. */
#ifndef PI_TESTS_CANNED_PROGRAMS_H
#define PI_TESTS_CANNED_PROGRAMS_H

#include "proc/toolkit_command.h"

static struct span canned_answer;

struct job *toolkit_command_start(const struct list *words, struct spawn how, struct buf *error)
{
	(void)how;
	if (!canned_answer.len || !strcmp(words->items[0], "pi-loop") ||
	    !strcmp(words->items[0], "pi-tool"))
		buf_printf(error, "cannot start %s", words->items[0]);
	return NULL;
}

int toolkit_command_finish(struct job *job, const char *name, struct span input, struct buf *output,
			   struct buf *notices, struct buf *error)
{
	(void)job, (void)name, (void)input, (void)notices, (void)error;
	if (output)
		buf_add(output, canned_answer);
	return canned_answer.len ? EXIT_OK : EXIT_ERROR;
}

int toolkit_command_run(const struct list *words, struct group *group, struct span input,
			struct buf *output, struct buf *error)
{
	return toolkit_command_finish(
		toolkit_command_start(words, (struct spawn){ .group = group }, error), "", input,
		output, NULL, error);
}

#endif
