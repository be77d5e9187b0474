/* The plain form of a command: the one spelling that a rule needs for its many everyday ones. */
#ifndef PI_GATE_PLAIN_H
#define PI_GATE_PLAIN_H

#include "shell.h"

struct plain {
	struct simple_command command; /* release its words */
	bool is_expanded;              /* a glob has become the names that it matches now */
	bool leaves_project;           /* a cd that does so, though its folder starts with ./ */
};

/* `folders` are those that the command may run in. The first is the project. */
struct plain plain_form(const struct simple_command *command, const struct list *folders);

#endif
