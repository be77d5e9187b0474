/* What every program does first, and how it reports trouble. */
#ifndef PI_PROGRAM_H
#define PI_PROGRAM_H

#include "base/compiler.h"

enum {
	EXIT_OK = 0,
	EXIT_ERROR = 1,
	EXIT_USAGE = 2,
	EXIT_BUDGET = 3,
	EXIT_DEFERRED = 4,
	EXIT_BUSY = 75,
	EXIT_SIGNAL_BASE = 128
};

/* Opens /dev/null on any closed standard descriptor, turns SIGPIPE and SIGXFSZ into write errors,
 * and makes jansson allocate or die. Both strings must last as long as the program. */
void program_start(const char *name, const char *argv0);
const char *program_name(void);
/* Another program of the toolkit: its path if it stands beside this one, else its bare name for
 * a PATH search. The caller frees it. */
char *program_toolkit_path(const char *name);

/* One line on stderr, "NAME: message", with control characters made harmless. */
void complain(const char *format, ...) PRINTF_LIKE(1);
/* For cmd/ only: lib/ returns its errors. */
_Noreturn void die(int status, const char *format, ...) PRINTF_LIKE(2);

#endif
