/* Command lines as tables, from which parsing, --help and the shell completions all come. */
#ifndef PI_OPTIONS_H
#define PI_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/buf.h"
#include "base/list.h"
#include "base/program.h"

/* The type of the field at an option's `offset`. */
enum option_kind {
	OPTION_FLAG, /* bool */
	OPTION_TEXT, /* const char * */
	OPTION_HOOK, /* struct list, of commands; an empty one would drop a guard, and is refused */
	OPTION_CHOICE,   /* const char *, one of the words in `value`, which reads "a|b|c" */
	OPTION_COUNT,    /* long, 0 or more */
	OPTION_REAL,     /* double, 0 or more */
	OPTION_DURATION, /* const char *, for options_duration_ms() */
	OPTION_LIST,     /* struct list; the option repeats */
};

/* A table ends with { 0 }. */
struct option {
	const char *name;
	char letter; /* or 0 */
	enum option_kind kind;
	size_t offset;
	const char *value; /* its name in --help; NULL for a flag */
	const char *help;
};

struct option_set {
	const char *title; /* a heading in --help, or NULL */
	const struct option *options;
	void *values; /* the struct that the offsets lead into, holding the defaults */
	/* Optional: called for each option given. The offsets are then not used. */
	void (*take)(void *values, const struct option *option, const char *value);
};

struct command_line {
	const char *usage; /* what follows the program's name; a line for each form */
	const char *summary;
	const struct option_set *sets; /* ends with { 0 } */
};

/* Returns the operands, which may stand among the options; "--" ends the options. All strings are
 * borrowed from argv. Exits after --help and --version, and with status 2 on misuse. */
struct list options_parse(const struct command_line *line, int argc, char **argv);
/* Whether value suits the option's kind. If not, says why in *error. */
bool options_check(const struct option *option, const char *value, struct buf *error);
/* Like options_parse(), but the first operand ends the options, since it starts a command. */
struct list options_parse_before_command(const struct command_line *line, int argc, char **argv);
/* What "90", "90s", "15m", "2h" or "1d" stands for; -1 for anything else. */
int64_t options_duration_ms(const char *text);

#endif
