#include "plain.h"

#include <fnmatch.h>
#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/path.h"
#include "files.h"

/* Each runs the file that follows as a script. */
#define INTERPRETERS                                                                               \
	"bash|bash -x|sh|python|python3|python -u|python3 -u|.venv/bin/python|venv/bin/python|"    \
	"uv run|uv run python|poetry run python|node|npx tsx|npx ts-node|pnpm tsx|tsx|bun|"        \
	"bun run|deno run|ruby|bundle exec ruby|php|perl|lua"

enum { INTERPRETER_WORDS_MAX = 3 };

/* Options that change nothing of note, or only choose a part of the project. */
static const struct plain_options {
	const char *programs, *flags, *before_name, *before_folder;
} plain_options[] = {
	{ "git", "--no-pager|-P", "", "-C" },
	{ "npm|pnpm|yarn|bun", "-s|--silent|-r|--recursive", "-w|--workspace|-F|--filter|workspace",
	  "-C|--prefix|--dir|--cwd" },
	{ "npx", "--no-install|--no", "", "" },
	{ "uv", "-q|--frozen|--locked|--offline|--no-sync|--dev|--all-extras",
	  "--extra|--group|--package|--python", "--directory|--project" },
};

/* The word as ./PATH if it stays in the project from each of the folders; otherwise NULL. The
 * caller frees it. */
static char *in_project(const struct word *word, const struct list *folders, bool follows_links)
{
	const char *top = folders->items[0];
	bool is_inside = !strpbrk(word->text, "*?[{") && *word->text != '-';
	char *shown = NULL;

	for (size_t i = 0; i < folders->count && is_inside; i++) {
		char *path = files_locate(word, folders->items[i]);
		char *end = follows_links ? path_resolve(path, NULL) : path_tidy(path);

		is_inside = end && path_is_within(end, top);
		if (!is_inside || !shown || !strcmp(shown, ".")) {
			free(shown);
			shown = is_inside ? xformat(".%s", end + strlen(top)) : NULL;
		}
		free(end);
		free(path);
	}
	return shown;
}

/* Takes text, and does nothing if that is NULL. */
static bool respell(struct word *word, char *text)
{
	if (text) {
		free(word->text);
		word->text = text;
		word->certain = ALL_CERTAIN;
	}
	return text;
}

static void drop_words(struct words *words, size_t first, size_t count)
{
	for (size_t i = first; i < first + count; i++)
		free(words->all[i].text);
	words->count -= count;
	memmove(words->all + first, words->all + first + count,
		(words->count - first) * sizeof(*words->all));
}

/* How many words a plain option takes up here, or 0. A word follows it. */
static size_t option_size(const char *program, const struct word *word, const struct list *folders)
{
	for (size_t i = 0; i < COUNT_OF(plain_options); i++) {
		const struct plain_options *options = &plain_options[i];

		if (!is_one_of(program, options->programs))
			continue;
		if (is_one_of(word->text, options->flags))
			return 1;
		if (is_one_of(word->text, options->before_name))
			return word[1].certain == ALL_CERTAIN && *word[1].text != '-' ? 2 : 0;
		char *folder = is_one_of(word->text, options->before_folder)
				       ? in_project(&word[1], folders, true)
				       : NULL;
		size_t size = folder ? 2 : 0;

		free(folder);
		return size;
	}
	return 0;
}

/* A second folder would be relative to the first, so only one option with a value is dropped.
 * Returns whether there was one. */
static bool drop_options(struct simple_command *command, const struct list *folders)
{
	struct words *words = &command->words;
	const char *program = words->all[command->program].text;
	size_t at = command->program + 1, values = 0, size;

	at += at < words->count && !strcmp(program, "uv") && !strcmp(words->all[at].text, "run");
	while (at + 1 < words->count && (size = option_size(program, &words->all[at], folders)) &&
	       (values += size - 1) <= 1)
		drop_words(words, at, size);
	return values;
}

/* After `git checkout`, the name of a file would discard that file's changes. */
static bool is_checkout_of_branch(const struct word words[3], const struct list *folders)
{
	bool is = !strcmp(words[0].text, "git") && !strcmp(words[1].text, "checkout") &&
		  words[2].certain == ALL_CERTAIN && !strpbrk(words[2].text, "*?[:\\$") &&
		  *words[2].text != '-';

	for (size_t i = 0; i < folders->count && is; i++) {
		char *path = files_locate(&words[2], folders->items[i]);

		is = lstat(path, &(struct stat){ 0 }) != 0;
		free(path);
	}
	return is;
}

/* A script or program of the project becomes ./PATH, with no interpreter before it. */
static void name_script(struct simple_command *command, const struct list *folders)
{
	struct word *words = command->words.all + command->program;
	size_t count = command->words.count - command->program, script = 0;
	struct buf lead = { 0 };

	for (size_t i = 1; i < count && i <= INTERPRETER_WORDS_MAX; i++) {
		buf_printf(&lead, "%s%s", i > 1 ? " " : "", words[i - 1].text);
		if (is_one_of(lead.data, INTERPRETERS) && strchr(words[i].text, '.'))
			script = i;
	}
	if ((script || strchr(words->text, '/')) &&
	    respell(&words[script], in_project(&words[script], folders, false)))
		drop_words(&command->words, command->program, script);
	buf_release(&lead);
}

/* A bare word such as pus? is left alone: it is more likely to be meant as a subcommand. */
static bool add_matching_files(struct words *words, const struct word *word)
{
	glob_t found;

	if (word->certain == ALL_CERTAIN || !strpbrk(word->text, "./") || strpbrk(word->text, "~{"))
		return false;
	bool has_matches = glob(word->text, 0, NULL, &found) == 0;

	for (size_t i = 0; has_matches && i < found.gl_pathc; i++)
		words_add(words, found.gl_pathv[i], ALL_CERTAIN, ARGUMENT);
	globfree(&found);
	return has_matches;
}

struct plain plain_form(const struct simple_command *command, const struct list *folders)
{
	struct plain plain = { .command = { .program = command->program,
					    .changes_shell = command->changes_shell } };
	struct words *copy = &plain.command.words;
	bool may_expand = folders->count == 1 && !command->has_unknown;

	for (size_t i = 0; i < command->words.count; i++) {
		const struct word *word = &command->words.all[i];

		if (may_expand && i > command->program && add_matching_files(copy, word))
			plain.is_expanded = true;
		else
			words_add(copy, word->text, word->certain, word->role)->may_be_program =
				word->may_be_program;
	}
	if (command->program >= copy->count)
		return plain;
	struct word *words = copy->all + command->program;
	bool has_moved = drop_options(&plain.command, folders);
	size_t count = copy->count - command->program;

	if (!fnmatch("python3.[0-9]*", words->text, 0) && !strpbrk(words->text, "/-"))
		respell(words, xstrdup("python3"));
	if (count == 2 && !strcmp(words->text, "cd") &&
	    !respell(&words[1], in_project(&words[1], folders, true)))
		plain.leaves_project = span_starts_with(span_of(words[1].text), "./");
	if (count == 3 && !has_moved && !plain.is_expanded && is_checkout_of_branch(words, folders))
		respell(&words[1], xstrdup("switch"));
	name_script(&plain.command, folders);
	return plain;
}
