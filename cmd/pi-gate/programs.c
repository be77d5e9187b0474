#include "programs.h"

#include <fnmatch.h>
#include <stdlib.h>

#define RUNS_OTHERS "a command that runs or changes others"

#define SHELLS "ash|bash|csh|dash|fish|ksh|sh|tcsh|zsh"
/* These run their arguments in ways that we do not follow, or evaluate them. */
#define OPAQUE_RUNNERS                                                                             \
	"alias|bind|builtin|compgen|complete|coproc|declare|doas|enable|eval|exec|fc|getopts|"     \
	"hash|"                                                                                    \
	"history|jobs|let|local|mapfile|read|readarray|readonly|setsid|su|sudo|trap|typeset|"      \
	"unset|wait|watch"
#define PYTHONS "python|pypy|py|coverage|cProfile|pdb|debugpy"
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

/* Programs that start another. Only the rules that restrict look at what they start. */
static const struct launcher {
	const char *names;
	const char *verbs; /* optional: it starts nothing until one of these has come */
	enum { FIRST_OPERAND, ANY_WORD, ANY_TEXT /* also a string, as a command line */ } runs;
} launchers[] = {
	{ PYTHONS "|" SHELLS
		  "|.|source|node|tsx|ts-node|ruby|php|perl|npx|pnpx|bunx|uv|uvx|corepack|"
		  "yarn|pnpm|bun|busybox",
	  NULL, FIRST_OPERAND },
	{ "uv|poetry|pipenv|pipx|pdm|hatch|rye|pixi|conda|mamba|micromamba|coverage|pyenv|npm|yarn|"
	  "pnpm|bun|deno|bundle|rbenv|composer|asdf|cabal|stack|opam|dotnet|go",
	  "run|exec|x|dlx|tool", FIRST_OPERAND },
	{ "docker|docker-compose|podman|kubectl|direnv|mise|nvm|fnm|volta|rustup|nix|tox|lerna",
	  "run|exec|x|develop|shell", ANY_WORD },
	{ "chronic|chroot|chrt|cross-env|dotenv|entr|fakeroot|gdb|ionice|lldb|ltrace|perf|strace|"
	  "taskset|unbuffer|unshare|valgrind|xvfb-run",
	  NULL, ANY_WORD },
	{ "alias|concurrently|env|eval|flock|hyperfine|nix-shell|nodemon|parallel|screen|script|"
	  "ssh|"
	  "su|tmux|trap|watch|watchexec",
	  NULL, ANY_TEXT },
	{ "git", "foreach|run|--exec|-x", ANY_TEXT },
	{ "fd", "-x|-X|--exec|--exec-batch", FIRST_OPERAND },
	{ "npx|npm", "-c|--call", ANY_TEXT },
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
		if (!is_one_of(programs_base_name(words->all[i].text), SHELLS))
			continue;
		size_t next = i + 1;

		while (next + 1 < words->count &&
		       is_one_of(words->all[next].text, "-n|-e|-u|-x|-eu"))
			next++;
		const struct word *file = &words->all[next];

		if (next == words->count ? i == command->program
					 : !file->certain || (strspn(file->text, "-+") &&
							      strcmp(file->text, "--version") != 0))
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

/* Marks the first operand from `first` on. We can't tell which options take a value, so the word
 * after each is marked too. */
static void mark_operand(struct words *words, size_t first, bool is_python)
{
	for (size_t i = first, last = first; i <= last && i < words->count; i++) {
		struct word *word = &words->all[i];
		bool is_option = *word->text == '-' || !strcmp(word->text, "workspace");
		bool names_module = is_python && !fnmatch("-[!-]*", word->text, 0) &&
				    word->text[1 + strspn(word->text + 1, "BEIOPRSbdiqsuv")] == 'm';

		if (names_module && !strchr(word->text, 'm')[1] && i + 1 < words->count)
			word++;
		/* `pnpm rm` is no rm. */
		bool is_own = i == first && is_one_of(word[-1].text, "bun|pnpm|yarn") &&
			      is_one_of(word->text, "env|install|link|patch|rm|test|unlink");

		word->may_be_program |=
			names_module || !(is_option || is_own || strchr(word->text, ' '));
		if (names_module)
			return;
		if (is_option)
			last = i + (strchr(word->text, '=') || !strcmp(word->text, "--") ? 1 : 2);
	}
}

static void mark_all(struct words *words, size_t first)
{
	while (first < words->count)
		words->all[first++].may_be_program = true;
}

/* Marks what the program at `index` may start. Returns whether that may be a string. */
static bool mark_launched(struct words *words, size_t index)
{
	const char *base = programs_base_name(words->all[index].text);
	char *name =
		span_copy((struct span){ base, *base ? 1 + strcspn(base + 1, "0123456789@") : 0 });
	bool runs_text = false;

	if (find_wrapper(name) || is_one_of(name, OPAQUE_RUNNERS))
		mark_all(words, index);
	for (const struct launcher *each = launchers; each < launchers + COUNT_OF(launchers);
	     each++) {
		size_t end = !is_one_of(name, each->names) ? index
			     : each->verbs                 ? words->count
							   : index + 1;

		for (size_t i = index; i < end; i++) {
			if (each->verbs && !is_one_of(words->all[i].text, each->verbs))
				continue;
			if (each->runs == FIRST_OPERAND)
				mark_operand(words, i + 1, is_one_of(name, PYTHONS));
			else
				mark_all(words, i + 1);
			runs_text |= each->runs == ANY_TEXT;
		}
	}
	free(name);
	return runs_text;
}

/* Returns whether the command may run a string as a command line. */
static bool examine(struct script *script, size_t index)
{
	struct simple_command *command = &script->commands[index];
	bool is_hidden =
		!find_program(command) || is_one_of(programs_name(command), OPAQUE_RUNNERS);
	bool runs_text = has_shell_that_reads_text(command);

	if (is_hidden || runs_text || reads_subscript(command))
		script_give_up(script, RUNS_OTHERS);
	check_leading_words(script, command);
	command->changes_shell = is_one_of(programs_name(command), SHELL_CHANGERS);
	if (is_hidden)
		mark_all(&command->words, command->program);
	for (size_t i = command->program; i < command->words.count; i++)
		if (command->words.all[i].may_be_program && !only_asks(command))
			runs_text |= mark_launched(&command->words, i);
	runs_text |= is_one_of(programs_name(command), SHELLS);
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
