#include "base/options.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/output.h"

enum { HELP_COLUMN = 32 };

static const struct option standard_options[] = {
	{ "help", 'h', OPTION_FLAG, 0, NULL, "show this help" },
	{ "version", 0, OPTION_FLAG, 0, NULL, "show the version" },
	{ 0 },
};

static void print_options(const struct option *option)
{
	for (; option->name; option++) {
		int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
		width += printf("--%s", option->name);
		if (option->value)
			width += printf(" %s", option->value);
		if (width > HELP_COLUMN - 2) {
			putchar('\n');
			width = 0;
		}
		printf("%*s%s\n", HELP_COLUMN - width, "", option->help);
	}
}

static void print_help(const struct command_line *line)
{
	struct span rest = span_of(line->usage);
	struct span form;

	for (const char *lead = "usage:"; span_next_line(&rest, &form); lead = "")
		printf("%6s %s %.*s\n", lead, program_name(), (int)form.len, form.data);
	printf("\n%s\n", line->summary);
	for (const struct option_set *set = line->sets; set->options; set++) {
		printf(set->title ? "\n%s:\n" : "%s\n", set->title ? set->title : "");
		print_options(set->options);
	}
	putchar('\n');
	print_options(standard_options);
	printf("\nSee %s(1).\n", program_name());
}

bool options_is_choice(const char *choices, const char *word)
{
	for (; *choices; choices += *choices == '|') {
		struct span choice = { choices, strcspn(choices, "|") };
		if (span_is(choice, word))
			return true;
		choices += choice.len;
	}
	return false;
}

static void store(const struct option *option, void *values, const char *value)
{
	void *field = (char *)values + option->offset;
	char *end;

	errno = 0;
	switch (option->kind) {
	case OPTION_FLAG:
		*(bool *)field = true;
		break;
	case OPTION_HOOK:
		if (*(const char **)field)
			die(EXIT_USAGE, "--%s may be given once; join the commands in one script",
			    option->name);
		if (!span_trim(span_of(value)).len)
			die(EXIT_USAGE, "--%s needs a command, but its value is empty",
			    option->name);
		*(const char **)field = value;
		break;
	case OPTION_CHOICE:
		if (!options_is_choice(option->value, value))
			die(EXIT_USAGE, "--%s takes %s, not '%s'", option->name, option->value,
			    value);
		/* fall through */
	case OPTION_TEXT:
		*(const char **)field = value;
		break;
	case OPTION_COUNT:
		*(long *)field = strtol(value, &end, 10);
		if (errno || end == value || *end || *(long *)field < 0)
			die(EXIT_USAGE, "--%s takes a whole number, 0 or more, not '%s'",
			    option->name, value);
		break;
	case OPTION_REAL:
		*(double *)field = strtod(value, &end);
		if (end == value || *end || !isfinite(*(double *)field) || *(double *)field < 0)
			die(EXIT_USAGE, "--%s takes a number, 0 or more, not '%s'", option->name,
			    value);
		break;
	case OPTION_LIST:
		list_add(field, value);
		break;
	}
}

/* `word` is "--name" or "-x". */
static const struct option *find(const struct option *option, struct span word)
{
	for (; option->name; option++)
		if (word.data[1] == '-' ? span_is(span_from(word, 2), option->name)
					: word.data[1] == option->letter)
			return option;
	return NULL;
}

static const struct option *look_up(const struct command_line *line, struct span word,
				    const struct option_set **set)
{
	const struct option *option;

	for (*set = line->sets; (*set)->options; ++*set)
		if ((option = find((*set)->options, word)))
			return option;
	option = find(standard_options, word);
	if (!option)
		die(EXIT_USAGE,
		    "unknown option %.*s; see '%s --help', or put -- before text that starts with "
		    "a dash",
		    (int)word.len, word.data, program_name());
	if (option->letter == 'h')
		print_help(line);
	else
		printf("%s (pi-toolkit) %s\n", program_name(), PI_VERSION);
	if (fflush(stdout))
		output_failed(errno);
	exit(EXIT_OK);
}

/* The words of every `given` list that argv does not hold. They live as long as the process. */
static struct list spellings;

/* Takes one option, whose value is `attached` or the next argument. True if it has a value. */
static bool take(const struct command_line *line, struct span word, const char *attached,
		 char ***argument)
{
	const struct option_set *set;
	const struct option *option = look_up(line, word, &set);
	const char *value = attached;

	if (option->kind == OPTION_FLAG && attached && word.data[1] == '-')
		die(EXIT_USAGE, "--%s takes no value", option->name);
	if (option->kind != OPTION_FLAG && !value && !(value = *++*argument))
		die(EXIT_USAGE, "--%s needs a value: %s", option->name, option->value);
	store(option, set->values, value);
	if (set->given) {
		list_add(&spellings, xformat("--%s", option->name));
		list_add(set->given, spellings.items[spellings.count - 1]);
		if (option->kind != OPTION_FLAG)
			list_add(set->given, value);
	}
	return option->kind != OPTION_FLAG;
}

struct list options_parse(const struct command_line *line, int argc, char **argv)
{
	struct list operands = { 0 };
	bool options_ended = false;

	for (char **argument = argv + 1; argument < argv + argc; argument++) {
		const char *word = *argument;

		if (options_ended || word[0] != '-' || !word[1]) {
			list_add(&operands, word);
		} else if (!strcmp(word, "--")) {
			options_ended = true;
		} else if (word[1] == '-') {
			size_t len = strcspn(word, "=");
			take(line, (struct span){ word, len }, word[len] ? word + len + 1 : NULL,
			     &argument);
		} else {
			for (word++; *word; word++)
				if (take(line, (struct span){ (char[]){ '-', *word }, 2 },
					 word[1] ? word + 1 : NULL, &argument))
					break;
		}
	}
	return operands;
}
