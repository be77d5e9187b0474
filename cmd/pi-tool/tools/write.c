#include <unistd.h>

#include "base/utf8.h"
#include "safe_file.h"

enum { SAMPLE_SIZE = 64 * 1024 };

static bool has_bom(struct span text)
{
	return utf8_skip_bom(text).len < text.len;
}

/* How its first line ends, or NULL. */
static const char *line_ending(struct span text)
{
	const char *end = text.len ? memchr(text.data, '\n', text.len) : NULL;

	return !end ? NULL : end > text.data && end[-1] == '\r' ? "CRLF" : "LF";
}

/* The bytes are written as they were given, but a model does not see these in a file that it reads.
 */
static void note_change_of_form(struct call *call, struct span old, struct span content)
{
	const char *before = line_ending(old), *after = line_ending(content);

	if (before && after && strcmp(before, after) != 0)
		buf_printf(&call->text, ". Its line endings changed from %s to %s", before, after);
	if (has_bom(old) && !has_bom(content))
		buf_add_text(&call->text, ". Its byte order mark (BOM) was removed");
}

static bool run_write(struct call *call)
{
	struct span content = json_span(json_object_get(call->arguments, "content"));
	struct safe_file file;

	if (!safe_file_open_to_change(call, &file, true))
		return false;
	static char old[SAMPLE_SIZE];
	ssize_t old_len = file.fd < 0 ? 0 : pread(file.fd, old, sizeof(old), 0);
	if (!safe_file_replace(call, &file, content))
		return false;
	call_note(call, "Wrote %zu bytes to %s", content.len, file.path);
	note_change_of_form(call, (struct span){ old, old_len > 0 ? (size_t)old_len : 0 }, content);
	return true;
}

static const struct parameter parameters[] = {
	{ "path", "string", .required = true },
	{ "content", "string", "Its whole content", .required = true, .any_bytes = true },
	{ 0 },
};

const struct tool write_tool = {
	.name = "write",
	.description = "Create or overwrite a file, making its folders.",
	.parameters = parameters,
	.sequential = true,
	.run = run_write,
};
