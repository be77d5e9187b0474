/* What Tab does to the line. */
#include <dirent.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/dirs.h"
#include "base/utf8.h"
#include "commands.h"
#include "picker.h"
#include "repository.h"

enum { LISTED_MAX = 40 };

/* What may take the place of draft[start] up to the cursor. */
struct completion {
	size_t start;
	struct list words; /* owned; one that is whole ends in its space */
	json_t *choices;   /* the commands or names that those were taken from, or NULL */
	size_t hidden;     /* the bytes that start each word and are not worth listing */
};

static size_t word_start(const char *before, const char *separators)
{
	size_t start = strlen(before);

	while (start && !strchr(separators, before[start - 1]))
		start--;
	return start;
}

/* A name may also be given by any part of it, if no name starts that way.  */
static void find_labels(struct completion *found, const char *before)
{
	const json_t *choices = found->choices;

	found->start = word_start(before, " ,");
	const char *typed = before + found->start;

	for (int anywhere = 0; anywhere < 2 && !found->words.count; anywhere++) {
		for (size_t i = 0; i < json_array_size(choices); i++) {
			const char *label =
				json_get_string(json_array_get(choices, i), "label", "");
			const char *match = strstr(label, typed + (anywhere && *typed == '/'));

			if (match && (anywhere || match == label))
				list_add(&found->words, xformat("%s ", label));
		}
	}
}

/* After an @, a path with a space goes in double quotes. */
static void find_paths(struct completion *found, const char *before)
{
	size_t quote = word_start(before, "\"\n");
	bool quoted = quote > 1 && !strncmp(before + quote - 2, "@\"", 2);

	found->start = quoted ? quote - 2 : word_start(before, " \t\n(");
	found->start += found->start ? 0 : strspn(before, "!");
	bool attaches = before[found->start] == '@';
	const char *path = before + found->start + attaches + quoted;
	const char *name = path + word_start(path, "/");
	char *typed = xformat("%.*s.", (int)(name - path), path), *folder = dirs_expand(typed);
	DIR *dir = folder ? opendir(folder) : NULL;
	struct stat status;

	for (const struct dirent *entry; dir && (entry = readdir(dir));) {
		const char *each = entry->d_name;

		if (strncmp(each, name, strlen(name)) != 0 || !strcmp(each, ".") ||
		    (*each == '.' && *name != '.'))
			continue;
		bool is_folder =
			fstatat(dirfd(dir), each, &status, 0) == 0 && S_ISDIR(status.st_mode);
		bool quotes = attaches && (quoted || strchr(each, ' '));
		list_add(&found->words, xformat("%s%.*s%s%s",
						quotes     ? "@\""
						: attaches ? "@"
							   : "",
						(int)(name - path), path, each,
						is_folder ? "/"
						: quotes  ? "\" "
							  : " "));
	}
	found->hidden = (size_t)(name - before) - found->start;
	if (dir)
		closedir(dir);
	free(typed);
	free(folder);
}

/* Commands are listed a line each, with what they do. */
static void show_commands(struct chat *chat, const struct completion *found)
{
	size_t index;
	json_t *command;

	json_array_foreach (found->choices, index, command)
		for (size_t i = 0; i < found->words.count; i++)
			if (span_is(span_trim(span_of(found->words.items[i])),
				    json_get_string(command, "label", "")))
				commands_describe(chat, command);
}

static void show(struct chat *chat, const struct completion *found)
{
	struct buf line = { 0 };

	if (json_array_size(found->choices) && !found->start) {
		show_commands(chat, found);
		return;
	}
	for (size_t i = 0; i < found->words.count && i < LISTED_MAX; i++) {
		utf8_add_printable(&line,
				   span_trim(span_of(found->words.items[i] + found->hidden)));
		buf_add_text(&line, "  ");
	}
	if (found->words.count > LISTED_MAX)
		buf_printf(&line, "and %zu more", found->words.count - LISTED_MAX);
	screen_note(&chat->screen, NOTE_INFO, buf_span(&line));
	buf_release(&line);
}

static void replace_word(struct chat *chat, size_t start, struct span word)
{
	struct buf *draft = &chat->draft.text, changed = { 0 };

	buf_add(&changed, (struct span){ buf_text(draft), start });
	buf_add(&changed, word);
	buf_add(&changed, span_from(buf_span(draft), draft->len - chat->draft.after_cursor));
	buf_release(draft);
	*draft = changed;
}

static void apply(struct chat *chat, struct completion *found, size_t cursor)
{
	const char **words = found->words.items;
	size_t common = 0;

	list_sort(&found->words);
	while (words[0][common] && words[0][common] == words[found->words.count - 1][common])
		common++;
	struct span certain = utf8_head(span_of(words[0]), common);
	if (certain.len <= cursor - found->start)
		show(chat, found);
	else
		replace_word(chat, found->start, certain);
}

/* For an @word that starts no path. If several files fit, the user picks one. */
static void search_repository(struct chat *chat, size_t start, const char *word)
{
	json_t *files = repository_find(&chat->front, word);
	const json_t *file = json_array_size(files) > 1
				     ? picker_choose(chat, "file: ", files, PICK_FROM_START)
				     : json_array_get(files, 0);
	const char *path = json_get_string(file, "label", "");
	char *mention = xformat(strchr(path, ' ') ? "@\"%s\" " : "@%s ", path);

	if (file)
		replace_word(chat, start, span_of(mention));
	free(mention);
	json_decref(files);
}

void complete_draft(struct chat *chat)
{
	size_t cursor = chat->draft.text.len - chat->draft.after_cursor;
	char *before = span_copy((struct span){ buf_text(&chat->draft.text), cursor });
	struct completion found = { .choices = commands_choices(chat, span_of(before)) };
	bool may_be_path = !found.choices || !strchr(before, ' ');

	find_labels(&found, before);
	if (!found.words.count && may_be_path) {
		json_array_clear(found.choices);
		find_paths(&found, before);
	}
	const char *word = before + found.start;
	if (found.words.count)
		apply(chat, &found, cursor);
	else if (*word == '@')
		search_repository(chat, found.start, word + 1 + (word[1] == '"'));
	list_release_with_items(&found.words);
	json_decref(found.choices);
	free(before);
}
