/* What a command in the sandbox gets. */
#ifndef PI_SANDBOX_POLICY_H
#define PI_SANDBOX_POLICY_H

#include "view.h"

struct policy {
	struct view view;
	struct list environment; /* all of it, as NAME=VALUE */
	bool network;
	char *directory;
};

/* From the values of --allow and --protect. Exits with status 2 if they can't be met. */
void policy_make(struct policy *policy, const struct list *allowed, const struct list *protected,
		 const char *command);
/* The first program of that name on PATH that no tool could have put there, or NULL. */
char *policy_find_program(const struct policy *policy, const char *name);

#endif
