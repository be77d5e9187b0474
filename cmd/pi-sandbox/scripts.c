#include "scripts.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/path.h"
#include "base/program.h"

#define SEPARATORS " \t\n;&|()<>`"

struct reading {
	struct sandbox *box;
	bool is_stage;
	struct list assignments; /* NAME=VALUE, from earlier words */
};

static const char *value_of(const struct reading *reading, struct span name)
{
	char *prefix = xformat("%.*s=", (int)name.len, name.data);

	for (size_t i = reading->assignments.count; i-- > 0;)
		if (span_starts_with(span_of(reading->assignments.items[i]), prefix))
			return reading->assignments.items[i] + strlen(prefix);
	return span_is(name, "PWD") ? reading->box->directory : getenv(span_copy(name));
}

/* `at` follows a $. Returns what follows the variable. */
static const char *add_variable(const struct reading *reading, const char *at, struct buf *word)
{
	bool has_braces = *at == '{';
	struct span name = { at + has_braces, 0 };

	while (isalnum((unsigned char)name.data[name.len]) || name.data[name.len] == '_')
		name.len++;
	const char *value = value_of(reading, name), *end = name.data + name.len;
	buf_add_text(word, value ? value : "$");
	return end + (has_braces && *end == '}');
}

/* Returns what follows the word. */
static const char *take_word(const struct reading *reading, const char *at, struct buf *word)
{
	for (char quote = 0; *at && (quote || !strchr(SEPARATORS, *at));) {
		char next = *at++;

		if (quote ? next == quote : next == '\'' || next == '"')
			quote = quote ? 0 : next;
		else if (next == '\\' && quote != '\'' && *at)
			buf_add_char(word, *at++);
		else if (next == '$' && quote != '\'')
			at = add_variable(reading, at, word);
		else
			buf_add_char(word, next);
	}
	return at;
}

static bool protect_file(const struct reading *reading, const char *path)
{
	struct stat status;
	bool is_file = path && stat(path, &status) == 0 && S_ISREG(status.st_mode);

	if (is_file && (reading->is_stage || access(path, X_OK) == 0))
		view_restrict(&reading->box->view, path, READ);
	return is_file;
}

static void protect_word(const struct reading *reading, const char *word, bool is_program)
{
	char *path = dirs_expand(word), *real = NULL;

	if (strchr(word, '='))
		protect_file(reading, dirs_expand(strchr(word, '=') + 1));
	if (!strchr(word, '/'))
		protect_file(reading, path_find_program(word));
	if (!protect_file(reading, path) && is_program && path && strchr(path, '/') &&
	    !strpbrk(word, "=$") && (real = path_resolve(path, NULL)) &&
	    view_access(&reading->box->view, real) == WRITE)
		die(EXIT_USAGE,
		    "%s runs outside the sandbox, but is missing, so a tool could make it; "
		    "create it, or correct the command",
		    word);
}

/* A word with spaces is read again, since it may be the command of an `sh -c`. */
static void read_command(struct reading *reading, const char *at, int depth)
{
	for (bool is_first = !depth && reading->is_stage; *at;) {
		size_t gap = strspn(at, SEPARATORS);
		bool is_output = memchr(at, '>', gap);
		struct buf word = { 0 };

		at = take_word(reading, at + gap, &word);
		if (!word.len || is_output)
			continue;
		if (strchr(word.data, '='))
			list_add(&reading->assignments, word.data);
		protect_word(reading, word.data, is_first);
		is_first &= strchr(word.data, '=') != NULL;
		if (strpbrk(word.data, SEPARATORS) && depth < 2)
			read_command(reading, word.data, depth + 1);
	}
}

void scripts_protect(struct sandbox *box, const char *command, bool is_stage)
{
	read_command(&(struct reading){ .box = box, .is_stage = is_stage }, command, 0);
}
