#include "settings/anchor.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/dirs.h"
#include "base/path.h"

#define SEPARATORS " \t\n;|&<>()"

static size_t word_len(const char *text)
{
	size_t len = 0;

	for (char quote = 0; text[len] && (quote || !strchr(SEPARATORS, text[len])); len++) {
		if (text[len] == '\\' && quote != '\'' && text[len + 1])
			len++;
		else if (text[len] == quote)
			quote = 0;
		else if (!quote && strchr("'\"", text[len]))
			quote = text[len];
	}
	return len;
}

/* A program with a slash is always a path. Any other word must look like a file's name, and be
 * one: `make check` means no file. */
static bool names_a_file(struct span word, bool is_program, const char *folder)
{
	bool is_quoted =
		word.len > 2 && strchr("'\"", *word.data) && word.data[word.len - 1] == *word.data;
	char *name = span_copy(is_quoted ? (struct span){ word.data + 1, word.len - 2 } : word);
	char *path = dirs_join(span_of(folder), name);
	bool is_plain = *name != '/' && !strpbrk(name, "$~'\"`=\\");
	struct stat status;
	bool is_file = is_program ? strchr(name, '/') != NULL
				  : strpbrk(name, "/.") && stat(path, &status) == 0 &&
					    S_ISREG(status.st_mode);

	free(path);
	free(name);
	return is_plain && is_file;
}

void anchor_command(struct buf *out, const char *command, const char *folder)
{
	for (bool is_first = true; *command; is_first = false) {
		struct span gap = { command, strspn(command, SEPARATORS) };
		struct span word = { command + gap.len, word_len(command + gap.len) };

		if (span_is(word, "cd"))
			break;
		buf_add(out, gap);
		if (!memchr(gap.data, '>', gap.len) && names_a_file(word, is_first, folder)) {
			path_add_quoted(out, folder);
			buf_add_char(out, '/');
		}
		buf_add(out, word);
		command = word.data + word.len;
	}
	buf_add_text(out, command);
}
