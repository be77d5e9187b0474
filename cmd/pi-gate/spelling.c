#include "spelling.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "programs.h"

#define WILDCARDS "*?[\\"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum { OPTIONS_MAX = 32, NAME_MAX_LEN = 100 };

struct spelling spelling_of(const struct simple_command *command)
{
	const struct words *words = &command->words;
	struct spelling spelling = { .command = command,
				     .words = xcalloc(words->count + 1, sizeof(*spelling.words)) };

	for (size_t i = 0; i < words->count; i++) {
		buf_add_text(&spelling.text, i ? " " : "");
		spelling.words[i].start = spelling.text.len;
		buf_add_text(&spelling.text, words->all[i].text);
	}
	spelling.words[words->count] = (struct position){ spelling.text.len, spelling.text.len };
	for (size_t i = words->count; i-- > 0;)
		spelling.words[i].uncertain =
			words->all[i].certain == ALL_CERTAIN
				? spelling.words[i + 1].uncertain
				: spelling.words[i].start + words->all[i].certain;
	return spelling;
}

void spelling_release(struct spelling *spelling)
{
	buf_release(&spelling->text);
	free(spelling->words);
}

static bool matches(const char *glob, const char *text)
{
	return !fnmatch(glob, text, 0);
}

/* If the glob's first word matches `word` and is not its last: the rest of the glob. */
static const char *after_word(const char *glob, const char *word)
{
	const char *blank = strchr(glob, ' ');

	if (!blank || *glob == '*' || (*glob != *word && !strchr(WILDCARDS, *glob)))
		return NULL;
	char *first = span_copy((struct span){ glob, (size_t)(blank - glob) });
	bool fits = matches(first, word);
	free(first);
	return fits ? blank + 1 : NULL;
}

/* What follows the last wildcard, or ~USER, of a glob or command. */
static struct span fixed_end(const char *text)
{
	const char *end = text + strlen(text);

	while (end > text && !strchr("*?]}\\~", end[-1]))
		end--;
	return span_of(end > text && end[-1] == '~' ? end + strcspn(end, "/ ") : end);
}

/* Whether the glob could match once bash has expanded the text, of which `certain` bytes will stay.
 * It could, unless their fixed starts or their fixed ends differ. */
static bool may_match(const char *glob, const char *text, size_t certain)
{
	size_t start = strcspn(glob, WILDCARDS);

	if (!text[certain] || strncmp(glob, text, start < certain ? start : certain) != 0)
		return false;
	struct span ours = fixed_end(glob), theirs = fixed_end(text);
	size_t end = ours.len < theirs.len ? ours.len : theirs.len;

	return span_equal(span_from(ours, ours.len - end), span_from(theirs, theirs.len - end));
}

/* `skipped` is how much of the word to leave out. */
static enum match match_text(const struct spelling *spelling, const char *glob, size_t word,
			     size_t skipped)
{
	struct position at = spelling->words[word];
	const char *text = buf_text(&spelling->text) + at.start + skipped;
	size_t certain = at.uncertain - at.start;

	return matches(glob, text)                                                ? MATCH
	       : may_match(glob, text, certain > skipped ? certain - skipped : 0) ? MAY_MATCH
										  : NO_MATCH;
}

/* How many words may belong to what starts at this word, if that is an option or a setting. */
static size_t option_reach(const char *word)
{
	if (*word != '-')
		return *word == '+' || word_is_assignment(word);
	return strchr(word, '=') || matches("--no-*", word) ? 1 : 2;
}

static bool is_short_options(const char *word, const char *ends)
{
	size_t len = *word == '-' ? strspn(word + 1, LETTERS) : 0;

	return len && strchr(ends, word[1 + len]);
}

/* `-rf` in a glob is also `-fr`, `-rvf` and `-r -f`. Returns the word after those, or 0. */
static size_t after_short_options(const struct words *words, size_t first, const char *glob)
{
	bool given[256] = { 0 };
	size_t end = first;

	if (!is_short_options(glob, " *") || strspn(glob + 1, LETTERS) > 2)
		return 0;
	for (; end < words->count && is_short_options(words->all[end].text, ""); end++)
		for (const char *letter = words->all[end].text; *letter; letter++)
			given[(unsigned char)*letter] = true;
	for (; *glob && !strchr(" *", *glob); glob++)
		if (!given[(unsigned char)*glob])
			return 0;
	return end;
}

static enum match stronger(enum match a, enum match b)
{
	return a > b ? a : b;
}

/* Matches the arguments from `first` on. Options may come before each word of the glob. We can't
 * tell which of them take a value, so both readings are tried. */
static enum match match_arguments(const struct spelling *spelling, const char *glob, size_t first)
{
	const struct words *words = &spelling->command->words;
	enum match best = NO_MATCH;

	for (size_t i = first, last = first; i <= last && i < words->count && best != MATCH; i++) {
		const char *rest = after_word(glob, words->all[i].text);
		size_t end = after_short_options(words, i, glob),
		       reach = i + option_reach(words->all[i].text);
		const char *after_options = glob + strcspn(glob, " *");

		if (i - first == OPTIONS_MAX)
			return MAY_MATCH;
		best = stronger(best, match_text(spelling, glob, i, 0));
		if (rest)
			best = stronger(best, match_arguments(spelling, rest, i + 1));
		if (end && (*after_options ? !strcmp(after_options, "*") : end == words->count))
			best = MATCH;
		else if (end && *after_options == ' ')
			best = stronger(best, match_arguments(spelling, after_options + 1, end));
		last = reach > last ? reach : last;
	}
	return best;
}

/* With `name` in the place of the word at `index`. */
static enum match match_as(const struct spelling *spelling, const char *glob, size_t index,
			   const char *name)
{
	const char *rest = after_word(glob, name);
	bool is_last = index + 1 == spelling->command->words.count;

	if (matches(glob, name) && (is_last || matches("*[*]", glob)))
		return MATCH;
	return rest ? match_arguments(spelling, rest, index + 1) : NO_MATCH;
}

/* A program is also known without its folder, its version and its extension. So python3.12 is
 * python3 and python, jest@29 and bin/jest.js are jest, and -mpre_commit is pre-commit. */
static enum match match_program(const struct spelling *spelling, const char *glob, size_t index)
{
	const char *word = spelling->command->words.all[index].text;
	const char *base =
		matches("-*m?*", word) ? strchr(word, 'm') + 1 : programs_base_name(word);
	enum match best = stronger(match_text(spelling, glob, index, 0),
				   match_text(spelling, glob, index, (size_t)(base - word)));

	if (*glob != *base && !strchr(WILDCARDS, *glob))
		return best;
	char *name = xstrdup(base);

	best = stronger(best, match_as(spelling, glob, index, name));
	for (char *at = name; (at = strchr(at, '_'));)
		*at = '-';
	for (size_t len = strnlen(name, NAME_MAX_LEN); len; len--) {
		bool is_version = !name[len + strspn(name + len, "0123456789")] &&
				  !isdigit((unsigned char)name[len - 1]);

		if (!is_version && !strchr(".@=", name[len]))
			continue;
		name[len] = '\0';
		best = stronger(best, match_as(spelling, glob, index, name));
	}
	free(name);
	return best;
}

static enum match match_anywhere(const struct spelling *spelling, const char *glob)
{
	const struct simple_command *command = spelling->command;
	enum match best = command->program ? match_text(spelling, glob, 0, 0) : NO_MATCH;

	/* A ~ in an assignment can't turn into a program. */
	best = best == MATCH ? MATCH : NO_MATCH;
	for (size_t i = 0; i < command->words.count && best != MATCH; i++) {
		enum match here = command->words.all[i].may_be_program
					  ? match_program(spelling, glob, i)
					  : NO_MATCH;

		if (here == MATCH || i == command->program ||
		    command->words.all[i].certain == ALL_CERTAIN)
			best = stronger(best, here);
		if (*glob == '*' && i >= command->program)
			break;
	}
	return best;
}

enum match spelling_is_restricted(const struct spelling *spelling, const char *pattern)
{
	enum match best = match_anywhere(spelling, pattern);
	const char *base = pattern + strcspn(pattern, " " WILDCARDS);

	while (base > pattern && base[-1] != '/')
		base--;
	/* A program is known by its base name, also where the rule gives its folder. */
	if (base > pattern && isalnum((unsigned char)*base))
		best = stronger(best, match_anywhere(spelling, base));
	/* Other agents write `git push:*` for a command with any arguments. */
	if (matches("?*:[*]", pattern)) {
		char *glob = xformat("%.*s *", (int)(strlen(pattern) - strlen(":*")), pattern);

		best = stronger(best, match_anywhere(spelling, glob));
		glob[strlen(glob) - strlen(" *")] = '\0';
		best = stronger(best, match_anywhere(spelling, glob));
		free(glob);
	}
	return best;
}

/* A wrapper needs no mention in the pattern, but each assignment must have a word of its own there.
 * Returns what is left of the pattern for the program and its arguments, or NULL. */
static const char *after_leading_words(const struct simple_command *command, const char *pattern)
{
	bool is_spelling_wrapper = false;

	for (size_t i = 0; pattern && i < command->program; i++) {
		const struct word *word = &command->words.all[i];
		const char *rest = after_word(pattern, word->text);

		if (word->role == ASSIGNMENT) {
			pattern = word_is_assignment(pattern) ? rest : NULL;
			continue;
		}
		if (is_spelling_wrapper && !word->may_be_program && matches("[*] ?*", pattern))
			rest = pattern + strlen("* ");
		is_spelling_wrapper = rest;
		pattern = rest ? rest : pattern;
	}
	return pattern;
}

bool spelling_is_allowed(const struct spelling *spelling, const char *pattern)
{
	const struct simple_command *command = spelling->command;
	struct position at = spelling->words[command->program];
	const char *text = buf_text(&spelling->text) + at.start;
	const char *glob = after_leading_words(command, pattern);

	if (!glob || (command->changes_shell && strpbrk(glob, WILDCARDS)))
		return false;
	if (at.uncertain == spelling->text.len)
		return matches(glob, text);
	/* The glob must match whatever bash makes of the rest. */
	if (!matches("*[*]", glob) || matches("*\\\\[*]", glob))
		return false;
	char *start = span_copy((struct span){ text, at.uncertain - at.start });
	bool is_sure = matches(glob, start);
	free(start);
	return is_sure;
}
