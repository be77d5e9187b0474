#include "agent/approval.h"

#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/utf8.h"
#include "proc/toolkit_command.h"

/* The margin keeps a line of the model's from passing for one of ours. */
static void add_lines(struct buf *out, const char *margin, struct span text)
{
	for (struct span line; span_next_line(&text, &line);) {
		buf_add_text(out, margin);
		buf_add(out, line);
		buf_add_char(out, '\n');
	}
}

static void add_edit(struct buf *out, const json_t *edit)
{
	if (!json_object_get(edit, "oldText"))
		return;
	buf_add_text(out, "  @@\n");
	add_lines(out, "  -", json_span(json_object_get(edit, "oldText")));
	add_lines(out, "  +", json_span(json_object_get(edit, "newText")));
}

/* For a new file, or if diff(1) can't tell, every line is shown as added. */
static void add_write(struct buf *out, const char *path, struct span content)
{
	struct list argv = { 0 };
	struct buf diff = { 0 }, error = { 0 };
	struct stat status;

	list_add_words(&argv, WORDS("diff", "-au", "-L", "old", "-L", "new", path, "-"));
	if (stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
	    toolkit_command_run(&argv, NULL, content, &diff, &error) <= 1)
		add_lines(out, "  ", diff.len ? buf_span(&diff) : span_of("(no change)"));
	else
		add_lines(out, "  +", content);
	buf_release(&diff);
	buf_release(&error);
	list_release(&argv);
}

static void add_arguments(struct buf *out, const json_t *arguments, const char *path)
{
	const char *name;
	json_t *value;

	json_object_foreach ((json_t *)arguments, name, value) {
		struct buf text = { 0 };

		buf_printf(&text, "%s: ", name);
		if (json_is_string(value))
			buf_add(&text, json_span(value));
		else
			json_add(&text, value);
		if (!path || strcmp(name, "path") != 0)
			add_lines(out, "  ", buf_span(&text));
		buf_release(&text);
	}
}

void approval_add_preview(struct buf *out, const char *tool, const json_t *arguments,
			  const char *path)
{
	struct span command = json_span(json_object_get(arguments, "command"));
	const json_t *edits = json_object_get(arguments, "edits");
	struct span content = json_span(json_object_get(arguments, "content"));
	char *title = xformat("%s%s%s", tool, path ? " " : "", path ? path : "");

	utf8_add_printable(out, span_of(title));
	buf_add_char(out, '\n');
	free(title);
	if (!strcmp(tool, "bash") && command.data) {
		add_lines(out, "  ", command);
	} else if (!strcmp(tool, "write") && content.data && path) {
		add_write(out, path, content);
	} else if (!strcmp(tool, "edit") && json_is_array(edits)) {
		for (size_t i = 0; i < json_array_size(edits); i++)
			add_edit(out, json_array_get(edits, i));
		add_edit(out, arguments);
	} else {
		add_arguments(out, arguments, path);
	}
}

static bool is_word(struct span text, const char *word)
{
	return (text.len == 1 || text.len == strlen(word)) &&
	       !strncasecmp(text.data, word, text.len);
}

enum approval approval_understand(const char *line, struct buf *objection)
{
	struct span text = span_trim(span_of(line));
	struct span first = { text.data, strcspn(text.data, " ,.:;") };

	if (is_word(text, "yes"))
		return APPROVAL_YES;
	if (is_word(text, "always"))
		return APPROVAL_ALWAYS;
	if (is_word(first, "no"))
		text = span_of(first.data + first.len + strspn(first.data + first.len, " ,.:;"));
	buf_add(objection, span_trim(text));
	return APPROVAL_NO;
}
