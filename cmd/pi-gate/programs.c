#include "programs.h"

#include <fnmatch.h>

#define RUNS_OTHERS "a command that runs or changes others"

#define SHELLS "ash|bash|csh|dash|fish|ksh|sh|tcsh|zsh"
/* These run their arguments in ways that we do not follow, or evaluate them. */
#define OPAQUE_RUNNERS                                                                             \
	"alias|bind|builtin|compgen|complete|coproc|declare|doas|enable|eval|exec|fc|getopts|"     \
	"hash|"                                                                                    \
	"history|jobs|let|local|mapfile|read|readarray|readonly|setsid|su|sudo|trap|typeset|"      \
	"unset|wait|watch"
/* Any word after one of these may be a program. A pattern can still allow them. */
#define LAUNCHERS                                                                                  \
	"bundle|bunx|busybox|chronic|chroot|chrt|conda|direnv|dotenv|flock|gdb|ionice|ltrace|"     \
	"hatch|mise|npx|pixi|rye|"                                                                 \
	"parallel|pdm|perf|pipenv|pipx|pnpx|poetry|ssh|strace|taskset|unbuffer|unshare|uv|uvx|"    \
	"valgrind|xvfb-run"
/* A string after one of these is likely to be a command line. */
#define TEXT_RUNNERS SHELLS "|alias|env|eval|flock|parallel|ssh|su|trap|watch"
#define SHELL_CHANGERS ".|export|set|shopt|source"
/* After -v, these evaluate the subscript in a variable's name, even a quoted one. */
#define SUBSCRIPT_READERS "[|printf|test"

enum { GUESS_DEPTH_MAX = 4 };

/* Each runs the command that follows its options and operands, and does nothing else of note. */
static const struct wrapper {
	const char *name, *flags, *options_with_value;
	size_t operands;
} wrappers[] = {
	{ "command", "-p", "", 0 },
	{ "env", "", "", 0 },
	{ "nice", "", "-n|--adjustment", 0 },
	{ "nohup", "", "", 0 },
	{ "stdbuf", "", "-i|-o|-e", 0 },
	{ "time", "-p|-v", "-f", 0 },
	{ "timeout", "-v|--foreground|--preserve-status", "-k|-s|--kill-after|--signal", 1 },
	{ "xargs", "-0|-r|-t|-x|-0r|-r0|--null|--no-run-if-empty",
	  "-d|-I|-L|-n|-P|-s|--max-args|--max-procs", 0 },
};

const char *programs_base_name(const char *word)
{
	return strrchr(word, '/') ? strrchr(word, '/') + 1 : word;
}

const char *programs_name(const struct simple_command *command)
{
	return command->program < command->words.count
		       ? programs_base_name(command->words.all[command->program].text)
		       : "";
}

static const struct wrapper *find_wrapper(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(wrappers); i++)
		if (!strcmp(wrappers[i].name, name))
			return &wrappers[i];
	return NULL;
}

/* How many words the option takes up, or 0 if it is not known. */
static size_t option_size(const struct wrapper *wrapper, const char *option)
{
	char name[32] = "";
	size_t len = option[1] == '-' ? strcspn(option, "=") : 2;

	if (!strcmp(option, "--") || is_one_of(option, wrapper->flags))
		return 1;
	strncat(name, option, len < sizeof(name) ? len : 0);
	return !*name || !is_one_of(name, wrapper->options_with_value) ? 0 : option[len] ? 1 : 2;
}

static void mark_unknown(struct simple_command *command, size_t first, const char *placeholder)
{
	command->has_unknown = true;
	for (struct word *word = command->words.all + first;
	     word < command->words.all + command->words.count; word++) {
		const char *found = strstr(word->text, placeholder);

		if (found && (size_t)(found - word->text) < word->certain)
			word->certain = (size_t)(found - word->text);
	}
}

/* Moves command->program past a wrapper. False if the wrapper has an option that we do not know. */
static bool pass_wrapper(struct simple_command *command, const struct wrapper *wrapper)
{
	struct words *words = &command->words;
	const char *placeholder = NULL;
	size_t end = command->program + 1;

	for (size_t size; end < words->count && words->all[end].text[0] == '-'; end += size) {
		const char *option = words->all[end].text;

		if (!(size = option_size(wrapper, option)) || end + size > words->count)
			return false;
		if (option[1] == 'I')
			placeholder = size == 1 ? option + 2 : words->all[end + 1].text;
	}
	end += wrapper->operands;
	if (!strcmp(wrapper->name, "xargs") && !placeholder)
		words_add(words, UNKNOWN_WORD, 0, ARGUMENT);
	if (end >= words->count)
		return false;
	if (!strcmp(wrapper->name, "xargs"))
		mark_unknown(command, end, placeholder ? placeholder : UNKNOWN_WORD);
	while (command->program < end)
		words->all[command->program++].role = WRAPPER;
	return true;
}

static bool only_asks(const struct simple_command *command)
{
	const struct word *program = &command->words.all[command->program];

	return command->program + 1 < command->words.count && !strcmp(program->text, "command") &&
	       is_one_of(program[1].text, "-v|-V");
}

/* False if a wrapper hides the program. */
static bool find_program(struct simple_command *command)
{
	bool is_seen = true;

	while (command->program < command->words.count) {
		struct word *word = &command->words.all[command->program];
		const char *name = programs_base_name(word->text);
		const struct wrapper *wrapper = find_wrapper(name);

		if (word_is_assignment(word->text)) {
			word->role = ASSIGNMENT;
			command->program++;
			continue;
		}
		word->may_be_program = true;
		if (!wrapper || only_asks(command))
			return is_seen;
		/* One of that name in another folder may be anything. */
		is_seen &= name == word->text || !fnmatch("/usr/bin/*", word->text, FNM_PATHNAME);
		if (!pass_wrapper(command, wrapper))
			return false;
	}
	return is_seen;
}

/* Moves what follows each -exec of a find into a command of its own. */
static void split_find(struct script *script, size_t index)
{
	const struct simple_command find = script->commands[index];

	for (size_t i = find.program; i < find.words.count; i++) {
		struct simple_command inner = { .is_guess = find.is_guess };

		if (!is_one_of(find.words.all[i].text, "-exec|-execdir|-ok|-okdir"))
			continue;
		if (strcmp(find.words.all[i].text, "-exec") != 0)
			script_give_up(script, RUNS_OTHERS);
		for (const struct word *word; ++i < find.words.count;) {
			word = &find.words.all[i];
			if (!strcmp(word->text, ";") ||
			    (!strcmp(word->text, "+") && !strcmp(word[-1].text, UNKNOWN_WORD)))
				break;
			words_add(&inner.words, word->text, word->certain, ARGUMENT);
		}
		if (!inner.words.count)
			continue;
		mark_unknown(&inner, 0, UNKNOWN_WORD);
		script_add(script, inner);
	}
}

/* A shell with a file for its first argument runs that file, which a pattern can allow. */
static bool has_shell_that_reads_text(const struct simple_command *command)
{
	const struct words *words = &command->words;

	for (size_t i = command->program; i < words->count; i++) {
		bool is_last = i + 1 == words->count;

		if (is_one_of(programs_base_name(words->all[i].text), SHELLS) &&
		    (is_last ? i == command->program
			     : strspn(words->all[i + 1].text, "-+") || !words->all[i + 1].certain))
			return true;
	}
	return false;
}

static bool reads_subscript(const struct simple_command *command)
{
	bool may = false;

	for (size_t i = command->program; i < command->words.count; i++)
		may |= command->words.all[i].certain != ALL_CERTAIN ||
		       !strncmp(command->words.all[i].text, "-v", 2);
	return may && is_one_of(programs_name(command), SUBSCRIPT_READERS);
}

static void check_leading_words(struct script *script, const struct simple_command *command)
{
	for (size_t i = 0; i <= command->program && i < command->words.count; i++) {
		const struct word *word = &command->words.all[i];
		bool is_odd = !*word->text || strpbrk(word->text, " \t\n%") ||
			      is_one_of(word->text, "!|[[|if|for|while|until|case|select|function");

		if (word->role != ASSIGNMENT &&
		    (word->certain != ALL_CERTAIN || (i == command->program && is_odd)))
			script_give_up(script, "an unusual name for a command");
	}
	if (command->words.count && command->program == command->words.count)
		script_give_up(script, "an assignment");
}

/* Marks the words that a launcher, `python -m` or `npm exec` may run as a program. */
static void mark_launched(struct simple_command *command, bool is_hidden)
{
	const char *name = programs_name(command);
	bool is_python = !fnmatch("python*", name, 0) || !fnmatch("pypy*", name, 0);
	bool launches = is_hidden || is_one_of(name, LAUNCHERS);

	for (size_t i = command->program; i < command->words.count; i++) {
		struct word *word = &command->words.all[i];

		word->may_be_program |= launches;
		if (is_python && i > command->program && !fnmatch("-*m", word[-1].text, 0)) {
			word->may_be_program = true;
			return;
		}
		launches |=
			is_one_of(name, "bun|npm|pnpm|yarn") && is_one_of(word->text, "dlx|exec|x");
	}
}

/* Returns whether the command may run a string as a command line. */
static bool examine(struct script *script, size_t index)
{
	struct simple_command *command = &script->commands[index];
	bool is_hidden =
		!find_program(command) || is_one_of(programs_name(command), OPAQUE_RUNNERS);
	bool has_shell = has_shell_that_reads_text(command);
	bool runs_text = has_shell || is_one_of(programs_name(command), TEXT_RUNNERS);

	if (is_hidden || has_shell || reads_subscript(command))
		script_give_up(script, RUNS_OTHERS);
	check_leading_words(script, command);
	command->changes_shell = is_one_of(programs_name(command), SHELL_CHANGERS);
	mark_launched(command, is_hidden);
	if (!strcmp(programs_name(command), "find"))
		split_find(script, index);
	return runs_text;
}

/* A guess is looked at only by the rules that restrict, so it never makes a line opaque. */
static void add_guesses(struct script *script, const char *text, const char *folder)
{
	size_t first = script->count;

	if (strpbrk(text, " \t\n;&|<>"))
		shell_split(script, span_of(text), folder);
	while (first < script->count)
		script->commands[first++].is_guess = true;
}

struct script programs_read_line(struct span line, const char *folder)
{
	struct script script = { 0 };
	size_t examined = 0, guessed = 0, inputs_guessed = 0;
	bool runs_text = false;

	shell_split(&script, line, folder);
	for (int depth = 0; examined < script.count && script.word_count <= SCRIPT_WORDS_MAX;
	     depth++) {
		const char *opaque = script.opaque;

		while (examined < script.count && script.word_count <= SCRIPT_WORDS_MAX)
			runs_text |= examine(&script, examined++);
		opaque = depth ? opaque : script.opaque;
		for (; runs_text && depth < GUESS_DEPTH_MAX && guessed < examined; guessed++)
			for (size_t i = 0; i < script.commands[guessed].words.count; i++)
				add_guesses(&script, script.commands[guessed].words.all[i].text,
					    folder);
		for (size_t count = script.inputs.count;
		     runs_text && depth < GUESS_DEPTH_MAX && inputs_guessed < count;)
			add_guesses(&script, script.inputs.items[inputs_guessed++], folder);
		script.opaque = opaque;
	}
	return script;
}
