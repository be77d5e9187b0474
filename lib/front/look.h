/* How a call of each tool is summed up for a person. */
#ifndef PI_FRONT_LOOK_H
#define PI_FRONT_LOOK_H

#include "json/json.h"

/* A shell command of the user's own is shown like a call of a tool with this name. */
#define USER_COMMAND "!"

struct look {
	const char *name;    /* NULL for a tool that we don't know */
	const char *kind;    /* in the words of the Agent Client Protocol */
	const char *subject; /* the argument that says most */
	const char *scope;   /* optional: an argument that follows it */
	bool hides_output;   /* the output only repeats a file, or says "done" */
};

const struct look *look_of(const char *tool);
/* Appends the arguments in short, as in "src/a.c:10". */
void look_add_subject(struct buf *out, const char *tool, json_t *arguments);

#endif
