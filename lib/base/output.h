/* Standard output, for cmd/. A failed write ends the program, with no message if the reader has
 * gone. */
#ifndef PI_OUTPUT_H
#define PI_OUTPUT_H

#include "base/buf.h"
#include "base/program.h"

/* As file_write_all(), but a terminal gets the text through utf8_add_escaped(). Does not exit. */
int output_write(int fd, struct span text);
/* Adds the newline, and empties the buffer. */
void output_line(struct buf *line);
_Noreturn void output_failed(int error);
/* Like output_failed(), but returns for 0 and for EPIPE, so the program keeps its own status. */
void output_check(int error);

#endif
