#include "scripts.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/path.h"
#include "base/program.h"
#include "proc/process.h"
#include "tree.h"

#define SEPARATORS " \t\n;&|()<>`"

/* `at` follows a $. Returns what follows the variable. */
static const char *add_variable(const struct list *variables, const char *at, struct buf *word)
{
	bool has_braces = *at == '{';
	const char *start = at + has_braces, *end = start;

	while (isalnum((unsigned char)*end) || *end == '_')
		end++;
	char *name = span_copy((struct span){ start, (size_t)(end - start) });
	const char *value = env_get(variables->items, name);

	buf_add_text(word, value && word->len + strlen(value) < PATH_MAX ? value : "$");
	free(name);
	return end + (has_braces && *end == '}');
}

/* Returns what follows the word. */
static const char *take_word(const struct list *variables, const char *at, struct buf *word)
{
	for (char quote = 0; *at && (quote || !strchr(SEPARATORS, *at));) {
		char next = *at++;

		if (quote ? next == quote : next == '\'' || next == '"')
			quote = quote ? 0 : next;
		else if (next == '\\' && quote != '\'' && *at)
			buf_add_char(word, *at++);
		else if (next == '$' && quote != '\'')
			at = add_variable(variables, at, word);
		else
			buf_add_char(word, next);
	}
	return at;
}

void scripts_split(const char *command, int depth, struct list *variables, struct list *words)
{
	const char *at = command;

	for (struct buf word = { 0 }; *at; buf_release(&word)) {
		size_t gap = strspn(at, SEPARATORS);
		bool is_output = memchr(at, '>', gap);

		at = take_word(variables, at + gap, &word);
		if (!word.len || is_output)
			continue;
		list_add(words, xstrdup(word.data));
		if (strpbrk(word.data, SEPARATORS) && depth)
			scripts_split(word.data, depth - 1, variables, words);
		if (strchr(word.data, '='))
			list_add(variables, xstrdup(word.data));
	}
}

static bool is_file(const char *path)
{
	struct stat status;

	return path && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static struct list words_in(const struct sandbox *box, const char *command, int depth)
{
	struct list variables = { 0 }, words = { 0 };

	env_set(&variables, "PWD", box->directory);
	scripts_split(command, depth, &variables, &words);
	return words;
}

static void refuse_missing_program(const struct sandbox *box, const char *command)
{
	struct list words = words_in(box, command, 0);
	size_t at = 0;

	while (at < words.count && strchr(words.items[at], '='))
		at++;
	const char *word = at < words.count ? words.items[at] : "";
	const char *real =
		strchr(word, '/') && !strchr(word, '$') ? tree_resolve(box->directory, word) : NULL;

	if (real && !is_file(real) && view_access(&box->view, real) == WRITE)
		die(EXIT_USAGE,
		    "%s runs outside the sandbox, but is missing, so a tool could make it; "
		    "create it, or correct the command",
		    word);
}

void scripts_protect(struct sandbox *box, const char *command, bool is_stage)
{
	struct list words = words_in(box, command, 2);

	if (is_stage)
		refuse_missing_program(box, command);
	for (size_t i = 0; i < words.count; i++) {
		const char *word = words.items[i], *equals = strchr(word, '=');
		const char *paths[] = { dirs_expand(word), equals ? dirs_expand(equals + 1) : NULL,
					path_find_program(word) };

		for (size_t j = 0; j < COUNT_OF(paths); j++)
			if (is_file(paths[j]) && (is_stage || access(paths[j], X_OK) == 0))
				view_restrict(&box->view, paths[j], READ);
	}
}
