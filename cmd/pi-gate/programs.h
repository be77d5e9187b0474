/* What the gate knows about the programs that run other programs. */
#ifndef PI_GATE_PROGRAMS_H
#define PI_GATE_PROGRAMS_H

#include "shell.h"

/* Splits a line, finds the program of each command, and adds the commands that those programs run.
 */
struct script programs_read_line(struct span line, const char *folder);
/* The word without its folders, borrowed. */
const char *programs_base_name(const char *word);
/* The base name of a command's program; "" if it has none. */
const char *programs_name(const struct simple_command *command);

#endif
