/* Splits a bash command line into its simple commands. It knows words, quotes, comments and the
 * operators between commands; anything else makes the line opaque. */
#ifndef PI_GATE_SHELL_H
#define PI_GATE_SHELL_H

#include "base/buf.h"

struct simple_command {
	char *text;     /* its words without their quotes, with a space between them */
	size_t certain; /* how much of the text comes before the first glob or ~ */
};

struct script {
	struct simple_command *commands;
	size_t count;
	/* NULL if bash runs no command but these. Otherwise what hides the rest, such as
	 * "a substitution", and the commands are a guess. */
	const char *opaque;
};

struct script shell_split(struct span line);
void script_release(struct script *script);

#endif
