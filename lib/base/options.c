#include "base/options.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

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

static bool is_count(const char *value)
{
	char *end;

	errno = 0;
	return strtol(value, &end, 10) >= 0 && !errno && end > value && !*end;
}

static bool is_real(const char *value)
{
	char *end;
	double number = strtod(value, &end);

	return isfinite(number) && number >= 0 && end > value && !*end;
}

int64_t options_duration_ms(const char *text)
{
	static const char units[] = "smhd";
	static const double seconds[] = { 1, 60, 3600, 86400 };
	char *end;
	double amount = strtod(text, &end);
	const char *unit = *end ? strchr(units, *end) : units;

	if (end == text || end > text + strspn(text, "0123456789.") || !unit || (*end && end[1]) ||
	    amount > 1e9)
		return -1;
	return (int64_t)(amount * seconds[unit - units] * 1000);
}

bool options_check(const struct option *option, const char *value, struct buf *error)
{
	const char *wanted = NULL;

	if (option->kind == OPTION_HOOK && !span_trim(span_of(value)).len) {
		buf_printf(error, "--%s needs a command, but its value is empty", option->name);
		return false;
	}
	if (option->kind == OPTION_CHOICE && !is_one_of(value, option->value))
		wanted = option->value;
	else if (option->kind == OPTION_COUNT && !is_count(value))
		wanted = "a whole number, 0 or more";
	else if (option->kind == OPTION_REAL && !is_real(value))
		wanted = "a number, 0 or more";
	else if (option->kind == OPTION_DURATION && options_duration_ms(value) < 0)
		wanted = "a duration such as 90, 90s, 15m, 2h or 30d";
	if (wanted)
		buf_printf(error, "--%s takes %s, not '%s'", option->name, wanted, value);
	return !wanted;
}

static void store(void *values, const struct option *option, const char *value)
{
	void *field = (char *)values + option->offset;
	struct buf error = { 0 };

	if (!options_check(option, value, &error))
		die(EXIT_USAGE, "%s", error.data);
	if (option->kind == OPTION_FLAG)
		*(bool *)field = true;
	else if (option->kind == OPTION_COUNT)
		*(long *)field = strtol(value, NULL, 10);
	else if (option->kind == OPTION_REAL)
		*(double *)field = strtod(value, NULL);
	else if (option->kind == OPTION_LIST || option->kind == OPTION_HOOK)
		list_add(field, value);
	else
		*(const char **)field = value;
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
	(set->take ? set->take : store)(set->values, option,
					option->kind == OPTION_FLAG ? NULL : value);
	return option->kind != OPTION_FLAG;
}

static struct list parse(const struct command_line *line, int argc, char **argv, bool mixed)
{
	struct list operands = { 0 };
	bool options_ended = false;

	for (char **argument = argv + 1; argument < argv + argc; argument++) {
		const char *word = *argument;

		if (options_ended || word[0] != '-' || !word[1]) {
			list_add(&operands, word);
			options_ended |= !mixed;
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

struct list options_parse(const struct command_line *line, int argc, char **argv)
{
	return parse(line, argc, argv, true);
}

struct list options_parse_before_command(const struct command_line *line, int argc, char **argv)
{
	return parse(line, argc, argv, false);
}
