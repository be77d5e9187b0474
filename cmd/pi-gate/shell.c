#include "shell.h"

#include <stdlib.h>

#include "base/alloc.h"

#define BLANKS " \t"
#define SEPARATORS ";&|\n"
#define WORD_ENDS BLANKS SEPARATORS "<>()"
#define DIGITS "0123456789"
#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ_" LOWER_CASE DIGITS
#define KEYWORDS                                                                                   \
	"!|case|coproc|do|done|elif|else|esac|fi|for|function|if|in|select|then|until|while|{|}"

enum { NESTING_MAX = 32, DOCUMENTS_MAX = 4 };

/* A here-document whose lines are still to come. */
struct document {
	struct span end;
	bool is_quoted, drops_tabs;
};

struct splitter {
	struct script *script;
	const char *at, *folder;
	int nesting, open_parentheses;
	struct document documents[DOCUMENTS_MAX];
	size_t document_count;
	struct buf variable, values; /* of the for loop that we are in */

	struct simple_command command;
	bool is_redirected;
	struct buf word;
	size_t certain;
	bool quoted; /* some of the word is, so it is a word even if empty */
	enum { IN_ARGUMENT, IN_SOURCE, IN_TARGET, IN_STRING } place; /* after <, > or <<< */
};

static void split(struct splitter *splitter, char closer);

void script_give_up(struct script *script, const char *what)
{
	if (!script->opaque)
		script->opaque = what;
}

void script_add(struct script *script, struct simple_command command)
{
	script->commands = xgrow(script->commands, script->count, sizeof(command));
	script->commands[script->count++] = command;
	script->word_count += command.words.count + command.redirections.count;
}

struct word *words_add(struct words *words, const char *text, size_t certain, enum role role)
{
	words->all = xgrow(words->all, words->count, sizeof(*words->all));
	words->all[words->count] = (struct word){ xstrdup(text), certain, role, false };
	return &words->all[words->count++];
}

bool word_is_assignment(const char *word)
{
	size_t name = strspn(word, NAME_CHARACTERS);

	return name && (word[name] == '=' || span_starts_with(span_of(word + name), "+="));
}

static bool in_word(const struct splitter *splitter)
{
	return splitter->word.len || splitter->quoted;
}

static void mark_uncertain(struct splitter *splitter)
{
	if (splitter->certain == ALL_CERTAIN)
		splitter->certain = splitter->word.len;
}

/* Those of an if only choose among commands, all of which are judged. */
static void take_keyword(struct splitter *splitter, const char *word)
{
	bool is_known = is_one_of(word, "if|then|elif|else|fi|for") ||
			(splitter->variable.len && is_one_of(word, "do|done"));

	if (!is_known || splitter->quoted || splitter->is_redirected)
		script_give_up(splitter->script, "a compound command");
	if (!strcmp(word, "for"))
		words_add(&splitter->command.words, ":", ALL_CERTAIN, ARGUMENT);
	splitter->command.is_guess = !strcmp(word, "for");
	if (!strcmp(word, "done"))
		buf_clear(&splitter->variable);
}

/* After `for f in a b`, $f stands for {a,b}. A name with capitals could be PATH. */
static void start_loop(struct splitter *splitter)
{
	struct words *words = &splitter->command.words;
	const char *name = words->count > 3 ? words->all[1].text : "";
	bool is_simple = *name && !name[strspn(name, LOWER_CASE)] && !splitter->variable.len &&
			 !strcmp(words->all[2].text, "in");

	buf_clear(&splitter->values);
	for (size_t i = 3; i < words->count; i++) {
		is_simple &= !strpbrk(words->all[i].text, "{,}\n" BLANKS);
		buf_printf(&splitter->values, "%c%s", i > 3 ? ',' : '{', words->all[i].text);
	}
	buf_add_char(&splitter->values, '}');
	if (is_simple)
		buf_add_text(&splitter->variable, name);
	else
		script_give_up(splitter->script, "a compound command");
}

static void end_word(struct splitter *splitter)
{
	struct simple_command *command = &splitter->command;
	const char *word = buf_text(&splitter->word);

	if (!in_word(splitter))
		return;
	if (splitter->place == IN_STRING)
		list_add(&splitter->script->inputs, xstrdup(word));
	else if (splitter->place != IN_ARGUMENT)
		words_add(&command->redirections, word, splitter->certain,
			  splitter->place == IN_SOURCE ? READ_FROM : WRITTEN_TO);
	else if (!command->words.count && is_one_of(word, KEYWORDS))
		take_keyword(splitter, word);
	else
		words_add(&command->words, word, splitter->certain, ARGUMENT);
	if (is_one_of(word, "cd|pushd|popd"))
		splitter->folder = ".";
	splitter->place = IN_ARGUMENT;
	splitter->quoted = false;
	splitter->certain = ALL_CERTAIN;
	buf_clear(&splitter->word);
}

static void end_command(struct splitter *splitter)
{
	end_word(splitter);
	if (splitter->command.is_guess)
		start_loop(splitter);
	if (splitter->command.words.count || splitter->command.redirections.count)
		script_add(splitter->script, splitter->command);
	splitter->command = (struct simple_command){ 0 };
	splitter->is_redirected = false;
	splitter->place = IN_ARGUMENT;
}

/* Reads what follows the << of a here-document. False if that is no plain name. */
static bool read_delimiter(const char **from, struct document *document)
{
	const char *at = *from;

	document->drops_tabs = *at == '-';
	at += document->drops_tabs;
	at += strspn(at, BLANKS);
	char quote = *at;
	document->is_quoted = quote && strchr("'\"\\", quote);
	at += document->is_quoted;
	document->end = (struct span){ at, strspn(at, NAME_CHARACTERS) };
	at += document->end.len;
	if (document->is_quoted && quote != '\\' && *at++ != quote)
		return false;
	*from = at;
	return document->end.len && strchr(WORD_ENDS, *at);
}

/* Reads a here-document's lines. False if it does not end, or might end sooner: within
 * parentheses, bash takes "END)" for the last line. */
static bool read_document(const char **at, const struct document *document, struct buf *body)
{
	while (**at) {
		*at += document->drops_tabs ? strspn(*at, "\t") : 0;
		struct span line = { *at, strcspn(*at, "\n") };

		if (!strncmp(*at, document->end.data, document->end.len) &&
		    memchr(*at, ')', line.len))
			return false;
		*at += line.len + (line.data[line.len] != '\0');
		if (span_equal(line, document->end))
			return true;
		buf_add(body, line);
		buf_add_char(body, '\n');
	}
	return false;
}

/* $(cat <<'END' ... END), the way that models write a commit's message, is only text. */
static bool take_long_text(struct splitter *splitter)
{
	static const char start[] = "$(cat <<";
	struct document document;
	struct buf body = { 0 };

	if (strncmp(splitter->at, start, strlen(start)) != 0 || splitter->document_count)
		return false;
	const char *at = splitter->at + strlen(start);
	bool is_text = read_delimiter(&at, &document) && document.is_quoted && *at++ == '\n' &&
		       read_document(&at, &document, &body) &&
		       *(at += strspn(at, BLANKS "\n")) == ')';

	while (body.len && body.data[body.len - 1] == '\n')
		buf_set_len(&body, body.len - 1);
	if (is_text) {
		buf_add(&splitter->word, buf_span(&body));
		splitter->at = at + 1;
	}
	buf_release(&body);
	return is_text;
}

static bool take_spelling(struct splitter *splitter, const char *const *spellings)
{
	for (; *spellings; spellings++) {
		size_t len = strlen(*spellings);
		bool is_name = strchr(NAME_CHARACTERS, (*spellings)[len - 1]);

		if (strncmp(splitter->at, *spellings, len) != 0 ||
		    (is_name && strspn(splitter->at + len, NAME_CHARACTERS)))
			continue;
		splitter->at += len;
		return true;
	}
	return false;
}

static bool take_loop_variable(struct splitter *splitter)
{
	const char *name = buf_text(&splitter->variable);
	char *bare = xformat("$%s", name), *braced = xformat("${%s}", name);
	bool is_taken = *name && splitter->place == IN_ARGUMENT &&
			take_spelling(splitter, WORDS(bare, braced));

	free(bare);
	free(braced);
	return is_taken;
}

/* Takes a substitution whose value we know, or know to be a number. */
static bool take_known_value(struct splitter *splitter, bool is_quoted)
{
	const char *start = splitter->at;
	bool stays_whole = is_quoted || !strpbrk(splitter->folder, BLANKS "\n*?[");

	if (take_spelling(splitter, WORDS("$?", "${PIPESTATUS[0]}", "$(nproc)"))) {
		buf_add(&splitter->word, (struct span){ start, (size_t)(splitter->at - start) });
		splitter->command.has_status |= start[1] != '(';
	} else if (stays_whole && take_spelling(splitter, WORDS("$PWD", "${PWD}", "$(pwd)"))) {
		buf_add_text(&splitter->word, splitter->folder);
	} else if (take_spelling(splitter, WORDS("$HOME", "${HOME}"))) {
		mark_uncertain(splitter);
		buf_add_char(&splitter->word, '~');
	} else if (take_loop_variable(splitter)) {
		mark_uncertain(splitter);
		buf_add(&splitter->word, buf_span(&splitter->values));
	} else {
		return is_quoted && take_long_text(splitter);
	}
	return true;
}

static struct splitter nested(const struct splitter *outer, const char *at)
{
	return (struct splitter){ .script = outer->script,
				  .at = at,
				  .folder = outer->folder,
				  .nesting = outer->nesting + 1,
				  .certain = ALL_CERTAIN };
}

/* What stands for the output of a command that only prints names, or NULL. */
static const char *names_printed_by(const char *at)
{
	static const char merge_base[] = "$(git merge-base ";

	for (const char *const *start = WORDS("$(git ls-files", "$(git diff --name-only",
					      "$(go list ", "$(pkg-config ");
	     *start; start++)
		if (!strncmp(at, *start, strlen(*start)))
			return UNKNOWN_WORD;
	bool is_commit = !strncmp(at, merge_base, strlen(merge_base)) &&
			 at[2 + strcspn(at + 2, SEPARATORS "()'\"\\#")] == ')';

	return is_commit ? "COMMIT" : NULL;
}

/* At a $ or a backquote. The commands of a substitution are commands like any other. */
static void take_substitution(struct splitter *splitter, bool is_quoted)
{
	if (take_known_value(splitter, is_quoted))
		return;
	const char *names = splitter->place == IN_ARGUMENT ? names_printed_by(splitter->at) : NULL;
	char first = *splitter->at++;

	if (!names) {
		script_give_up(splitter->script, "a substitution");
	} else if (!strcmp(names, UNKNOWN_WORD)) {
		mark_uncertain(splitter);
		splitter->command.has_unknown = true;
	}
	if (first == '$' && !is_quoted && strspn(splitter->at, "'\""))
		return;
	buf_add_text(&splitter->word, names ? names : "$");
	if ((first == '`' || *splitter->at == '(') && splitter->nesting < NESTING_MAX) {
		struct splitter inner = nested(splitter, splitter->at + (first == '$'));

		split(&inner, first == '`' ? '`' : ')');
		splitter->at = inner.at;
	}
}

/* Up to and past `quote`. With NUL, it is the text of a here-document that is not quoted. */
static void take_quoted(struct splitter *splitter, char quote)
{
	for (const char *at; *(at = splitter->at) && *at != quote;) {
		bool escape = quote != '\'' && at[0] == '\\' && at[1] && strchr("$`\"\\\n", at[1]);
		bool ends_regex = at[0] == '$' && at[1] && strchr("\"|)", at[1]);

		if (quote != '\'' && (*at == '$' || *at == '`') && !ends_regex) {
			take_substitution(splitter, true);
			continue;
		}
		if (!escape || at[1] != '\n')
			buf_add_char(&splitter->word, at[escape]);
		splitter->at += 1 + escape;
	}
	if (*splitter->at)
		splitter->at++;
	else
		script_give_up(splitter->script, "a quote that is not closed");
	splitter->quoted = true;
}

static void take_documents(struct splitter *splitter)
{
	for (size_t i = 0; i < splitter->document_count; i++) {
		struct buf body = { 0 };

		if (!read_document(&splitter->at, &splitter->documents[i], &body))
			script_give_up(splitter->script, "a here-document that ends oddly");
		if (!splitter->documents[i].is_quoted && splitter->nesting < NESTING_MAX) {
			struct splitter inner = nested(splitter, buf_text(&body));

			take_quoted(&inner, '\0');
			buf_release(&inner.word);
		}
		list_add(&splitter->script->inputs, buf_detach(&body));
	}
	splitter->document_count = 0;
}

static void expect_document(struct splitter *splitter)
{
	struct document *document = &splitter->documents[splitter->document_count];
	bool is_plain =
		splitter->document_count < DOCUMENTS_MAX && read_delimiter(&splitter->at, document);

	splitter->document_count += is_plain;
	if (!is_plain || !document->is_quoted)
		script_give_up(splitter->script,
			       "a here-document that is not started with <<'NAME'");
}

/* Bash joins continued lines first, so a continuation that follows no blank could split an
 * operator. */
static void take_escaped(struct splitter *splitter, bool after_blank)
{
	char next = *++splitter->at;

	if (!next || (next == '\n' && !after_blank))
		script_give_up(splitter->script, "a line that is continued oddly");
	if (next && next != '\n') {
		buf_add_char(&splitter->word, next);
		splitter->quoted = true;
	}
	splitter->at += next != '\0';
}

static void take_redirection(struct splitter *splitter)
{
	const char *word = buf_text(&splitter->word);
	bool numbered = *splitter->at != '&' && !splitter->quoted && !word[strspn(word, DIGITS)];

	if (numbered && *word && (!is_one_of(word, "1|2") || splitter->place != IN_ARGUMENT))
		script_give_up(splitter->script, "an unusual redirection");
	if (numbered)
		buf_clear(&splitter->word);
	end_word(splitter);
	splitter->is_redirected = true;
	const char *start = splitter->at;
	if (take_spelling(splitter, WORDS(">&1", ">&2", ">& 1", ">& 2"))) {
		if (!strchr(WORD_ENDS, *splitter->at))
			script_give_up(splitter->script, "an unusual redirection");
	} else if (take_spelling(splitter, WORDS("<<<"))) {
		splitter->place = IN_STRING;
	} else if (take_spelling(splitter, WORDS("<<"))) {
		expect_document(splitter);
	} else {
		if (take_spelling(splitter, WORDS(">&", "<&", "<>", ">|")))
			script_give_up(splitter->script, "an unusual redirection");
		else
			take_spelling(splitter, WORDS("&>>", "&>", ">>", ">", "<"));
		splitter->place = *start == '<' ? IN_SOURCE : IN_TARGET;
	}
}

/* Braces around nothing are text. So are those around a name within a word, as in HEAD@{1}.
 * Returns their length, or 0. */
static size_t plain_braces(const struct splitter *splitter)
{
	const char *at = splitter->at;
	size_t inner = *at == '{' && splitter->word.len ? strspn(at + 1, NAME_CHARACTERS "-") : 0;

	return *at == '{' && at[1 + inner] == '}' ? inner + 2 : 0;
}

static void take_unquoted(struct splitter *splitter)
{
	const struct buf *word = &splitter->word;
	char byte = *splitter->at++;
	bool is_home = byte == '~' && (!word->len || strchr("=:", word->data[word->len - 1]));
	bool is_glob = strchr("*?", byte) || (byte == '[' && !strspn(splitter->at, BLANKS));
	bool is_choice = byte == '{' && !(word->len && word->data[word->len - 1] == '$');

	if (byte == '{' || byte == '}')
		script_give_up(splitter->script, "braces");
	if (is_home || is_glob || is_choice)
		mark_uncertain(splitter);
	buf_add_char(&splitter->word, byte);
}

/* A subshell only groups commands. Other parentheses make a function, an array or arithmetic. */
static void take_separator(struct splitter *splitter)
{
	char byte = *splitter->at++;

	end_word(splitter);
	const struct simple_command *before = &splitter->command;
	bool starts_command = !before->words.count && !before->redirections.count;

	if (splitter->place != IN_ARGUMENT)
		script_give_up(splitter->script, "an unusual redirection");
	if (byte == '(' ? !starts_command || *splitter->at == '('
			: byte == ')' && !splitter->open_parentheses)
		script_give_up(splitter->script, "parentheses");
	splitter->open_parentheses += (byte == '(') - (byte == ')' && splitter->open_parentheses);
	end_command(splitter);
	if (byte == '\n')
		take_documents(splitter);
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
	} else if (strchr(SEPARATORS "()", *at)) {
		take_separator(splitter);
	} else if ((*at == '$' && !strchr(BLANKS, at[1])) || *at == '`') {
		take_substitution(splitter, false);
	} else if (*at == '#' && !in_word(splitter)) {
		splitter->at += strcspn(at, "\n");
	} else if (*at == '\'' || *at == '"') {
		take_quoted(splitter, *splitter->at++);
	} else if (*at == '\\') {
		take_escaped(splitter, after_blank && !in_word(splitter));
	} else if (braces.len) {
		buf_add(&splitter->word, braces);
		splitter->at += braces.len;
	} else {
		take_unquoted(splitter);
	}
}

/* Up to and past `closer`, or to the end. */
static void split(struct splitter *splitter, char closer)
{
	const char *start = splitter->at;

	while (*splitter->at && (*splitter->at != closer || splitter->open_parentheses))
		take_next(splitter, splitter->at > start && strchr(BLANKS, splitter->at[-1]));
	splitter->at += *splitter->at != '\0';
	end_command(splitter);
	if (splitter->open_parentheses)
		script_give_up(splitter->script, "parentheses");
	buf_release(&splitter->word);
	buf_release(&splitter->variable);
	buf_release(&splitter->values);
}

void shell_split(struct script *script, struct span line, const char *folder)
{
	char *text = span_copy(line);
	struct splitter splitter =
		nested(&(struct splitter){ .script = script, .folder = folder }, text);

	if (strlen(text) < line.len)
		script_give_up(script, "a NUL byte");
	split(&splitter, '\0');
	if (!script->count)
		script_give_up(script, "no command");
	free(text);
}

void words_release(struct words *words)
{
	for (size_t i = 0; i < words->count; i++)
		free(words->all[i].text);
	free(words->all);
}

void script_release(struct script *script)
{
	for (size_t i = 0; i < script->count; i++) {
		words_release(&script->commands[i].words);
		words_release(&script->commands[i].redirections);
	}
	free(script->commands);
	list_release_with_items(&script->inputs);
}
