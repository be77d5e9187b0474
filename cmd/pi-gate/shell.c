#include "shell.h"

#include <stdint.h>
#include <stdlib.h>

#include "base/alloc.h"

#define BLANKS " \t"
#define SEPARATORS ";&|\n"
#define DIGITS "0123456789"
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_" DIGITS

static const char keywords[] = "! case coproc do done elif else esac fi for function if in select "
			       "then time until while { }";
/* These run their arguments, evaluate them, or change what later commands mean. */
static const char runners[] =
	". alias bind builtin command compgen complete declare doas enable env eval exec export fc "
	"getopts hash history jobs let local mapfile nice nohup read readarray readonly set setsid "
	"shopt source stdbuf su sudo timeout trap typeset unset wait watch xargs";
static const char find_actions[] = "-exec -execdir -ok -okdir";
static const char shells[] = "ash bash csh dash fish ksh sh tcsh zsh";
/* After -v, these evaluate the subscript in a variable's name, even a quoted one. */
static const char subscript_readers[] = "printf test";

struct splitter {
	struct script script;
	const char *at;

	struct buf command;
	size_t certain; /* SIZE_MAX until a glob or ~ comes */
	struct buf word;
	bool quoted;      /* some of the word is, so it is a word even if empty */
	bool after_shell; /* the word before names a shell */
};

static bool is_among(const char *word, const char *words)
{
	for (size_t len; *words; words += len + (words[len] == ' ')) {
		len = strcspn(words, " ");
		if (span_is((struct span){ words, len }, word))
			return true;
	}
	return false;
}

static void give_up(struct splitter *splitter, const char *what)
{
	if (!splitter->script.opaque)
		splitter->script.opaque = what;
}

static bool in_word(const struct splitter *splitter)
{
	return splitter->word.len || splitter->quoted;
}

static bool is_assignment(const char *word)
{
	size_t name = strspn(word, NAME_CHARACTERS);

	return name && word[name] && strchr("=+", word[name]) && strchr(word, '=');
}

static void end_word(struct splitter *splitter)
{
	const char *word = buf_text(&splitter->word);
	const char *program = strrchr(word, '/') ? strrchr(word, '/') + 1 : word;
	bool is_name = !splitter->command.len;

	if (!in_word(splitter))
		return;
	if ((is_name && is_among(program, runners)) || is_among(word, find_actions) ||
	    (splitter->after_shell && (*word == '-' || *word == '+')))
		give_up(splitter, "a command that runs or changes others");
	if (is_name && (!*word || strpbrk(word, BLANKS "\n%") || splitter->certain != SIZE_MAX))
		give_up(splitter, "an unusual name for a command");
	if (is_name && (is_among(word, keywords) || is_assignment(word))) {
		give_up(splitter, "a compound command or an assignment");
	} else {
		buf_add_text(&splitter->command, is_name ? "" : " ");
		buf_add_text(&splitter->command, word);
	}
	splitter->after_shell = is_among(program, shells);
	splitter->quoted = false;
	buf_clear(&splitter->word);
}

static void end_command(struct splitter *splitter)
{
	struct script *script = &splitter->script;

	end_word(splitter);
	const char *text = buf_text(&splitter->command);
	char *name = span_copy((struct span){ text, strcspn(text, " ") });
	bool expands = splitter->certain < splitter->command.len;

	if ((splitter->after_shell && !strchr(text, ' ')) ||
	    (is_among(name, subscript_readers) && (expands || strstr(text, " -v"))))
		give_up(splitter, "a command that runs or changes others");
	free(name);
	if (*text) {
		size_t certain = expands ? splitter->certain : splitter->command.len;

		script->commands =
			xgrow(script->commands, script->count, sizeof(*script->commands));
		script->commands[script->count++] =
			(struct simple_command){ xstrdup(text), certain };
	}
	buf_clear(&splitter->command);
	splitter->certain = SIZE_MAX;
	splitter->after_shell = false;
}

static void take_quoted(struct splitter *splitter)
{
	char quote = *splitter->at++;
	const char *at = splitter->at;

	for (; *at && *at != quote; at++) {
		bool escape = quote == '"' && at[0] == '\\' && at[1] && strchr("$`\"\\\n", at[1]);
		bool ends_regex = at[0] == '$' && at[1] && strchr("\"|)", at[1]);

		if (quote == '"' && (*at == '$' || *at == '`') && !ends_regex)
			give_up(splitter, "a substitution");
		at += escape;
		if (!escape || *at != '\n')
			buf_add_char(&splitter->word, *at);
	}
	if (!*at)
		give_up(splitter, "a quote that is not closed");
	splitter->at = at + (*at != '\0');
	splitter->quoted = true;
}

/* Bash joins continued lines first, so a continuation that follows no blank could split an
 * operator. */
static void take_escaped(struct splitter *splitter, bool after_blank)
{
	char next = *++splitter->at;

	if (!next || (next == '\n' && !after_blank))
		give_up(splitter, "a line that is continued oddly");
	if (next && next != '\n') {
		buf_add_char(&splitter->word, next);
		splitter->quoted = true;
	}
	splitter->at += next != '\0';
}

/* Any redirection but to /dev/null, &1 or &2 makes the line opaque. */
static void take_redirection(struct splitter *splitter)
{
	const char *word = buf_text(&splitter->word);
	const char *operator_end = splitter->at + strspn(splitter->at, "<>&");
	char *operator_text =
		span_copy((struct span){ splitter->at, (size_t)(operator_end - splitter->at) });
	const char *target_start = operator_end + strspn(operator_end, BLANKS);
	struct span target = { target_start, strcspn(target_start, BLANKS SEPARATORS "<>()") };
	bool numbered = *splitter->at != '&' && !splitter->quoted && !word[strspn(word, DIGITS)];
	bool plain = is_among(operator_text, "< > >> &>")
			     ? span_is(target, "/dev/null")
			     : !strcmp(operator_text, ">&") &&
				       (span_is(target, "1") || span_is(target, "2"));

	if (!plain || (numbered && *word && !is_among(word, "1 2")))
		give_up(splitter, "a redirection");
	if (numbered)
		buf_clear(&splitter->word);
	end_word(splitter);
	/* What follows may be a here-document, whose lines are no commands. */
	if (!strcmp(operator_text, "<<"))
		target.len = strlen(target.data);
	splitter->at = target.data + target.len;
	free(operator_text);
}

/* Within a word, braces around a name are text, as in HEAD@{1}. Returns their length, or 0. */
static size_t plain_braces(const struct splitter *splitter)
{
	const char *at = splitter->at;
	size_t inner = *at == '{' ? strspn(at + 1, NAME_CHARACTERS "-") : 0;

	return *at == '{' && splitter->word.len && at[1 + inner] == '}' ? inner + 2 : 0;
}

static void take_unquoted(struct splitter *splitter)
{
	const struct buf *word = &splitter->word;
	char byte = *splitter->at++;
	bool is_home = byte == '~' && (!word->len || strchr("=:", word->data[word->len - 1]));

	if (byte == '$' || byte == '{' || byte == '}')
		give_up(splitter, byte == '$' ? "a substitution" : "braces");
	if ((is_home || strchr("*?[", byte)) && splitter->certain == SIZE_MAX)
		splitter->certain = splitter->command.len + 1 + word->len;
	buf_add_char(&splitter->word, byte);
}

static void take_next(struct splitter *splitter, bool after_blank)
{
	const char *at = splitter->at;
	struct span braces = { at, plain_braces(splitter) };

	if (strchr(BLANKS, *at)) {
		end_word(splitter);
		splitter->at++;
	} else if (*at == '<' || *at == '>' || (at[0] == '&' && at[1] == '>')) {
		take_redirection(splitter);
	} else if (strchr(SEPARATORS "()`", *at)) {
		if (!strchr(SEPARATORS, *at))
			give_up(splitter, *at == '`' ? "a substitution" : "parentheses");
		end_command(splitter);
		splitter->at++;
	} else if (*at == '#' && !in_word(splitter)) {
		splitter->at += strcspn(at, "\n");
	} else if (*at == '\'' || *at == '"') {
		take_quoted(splitter);
	} else if (*at == '\\') {
		take_escaped(splitter, after_blank && !in_word(splitter));
	} else if (braces.len) {
		buf_add(&splitter->word, braces);
		splitter->at += braces.len;
	} else {
		take_unquoted(splitter);
	}
}

struct script shell_split(struct span line)
{
	char *text = span_copy(line);
	struct splitter splitter = { .at = text, .certain = SIZE_MAX };

	if (strlen(text) < line.len)
		give_up(&splitter, "a NUL byte");
	while (*splitter.at)
		take_next(&splitter, splitter.at > text && strchr(BLANKS, splitter.at[-1]));
	end_command(&splitter);
	if (!splitter.script.count)
		give_up(&splitter, "no command");
	buf_release(&splitter.command);
	buf_release(&splitter.word);
	free(text);
	return splitter.script;
}

void script_release(struct script *script)
{
	for (size_t i = 0; i < script->count; i++)
		free(script->commands[i].text);
	free(script->commands);
}
