/* Standard output, for cmd/. Each function exits if it can't be written, quietly if the reader has
 * gone. */
#ifndef PI_OUTPUT_H
#define PI_OUTPUT_H

#include "base/buf.h"
#include "base/program.h"

/* Adds the newline, and empties the buffer. */
void output_line(struct buf *line);
_Noreturn void output_failed(int error);
/* Like output_failed(), but returns for 0 and for EPIPE, so the program keeps its own status. */
void output_check(int error);

#endif
