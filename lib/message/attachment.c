#include "message/attachment.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/file.h"
#include "base/text_file.h"
#include "base/utf8.h"
#include "message/image.h"
#include "message/message.h"

#define FILE_START "<file "
#define FILE_LINES "lines=\""
#define FILE_NAME "name=\""
#define FILE_END "\n</file>"

char *attachments_locate(const char *path, const char *folder)
{
	return folder && *path && *path != '/' && strcmp(path, "-") != 0
		       ? dirs_join(span_of(folder), path)
		       : xstrdup(path);
}

char *attachments_operand_path(const char *operand, const char *folder)
{
	if (operand[0] != '@' || !operand[1])
		return NULL;
	char *path = attachments_locate(operand + 1, folder);
	if (!strpbrk(operand, " \n") || access(path, F_OK) == 0)
		return path;
	free(path);
	return NULL;
}

static bool has_bare_newline(struct span bytes)
{
	for (size_t i = 0; i < bytes.len; i++)
		if (bytes.data[i] == '\n' && (!i || bytes.data[i - 1] != '\r'))
			return true;
	return false;
}

static bool add_text(struct buf *out, const char *name, struct span bytes, bool keeps_crs,
		     struct buf *error)
{
	bool is_text = keeps_crs ? text_file_check(name, bytes, error)
				 : text_file_decode(name, bytes, out, error);

	if (is_text && keeps_crs)
		buf_add(out, utf8_skip_bom(bytes));
	while (out->len && out->data[out->len - 1] == '\n')
		buf_set_len(out, out->len - 1);
	return is_text;
}

/* The model may edit the file, so its text is never escaped. If that holds an end tag, the start
 * tag gives the number of lines instead. */
static bool add_file(struct buf *out, const char *path, struct span bytes, struct buf *error)
{
	struct buf body = { 0 };
	size_t lines = 0;

	buf_add_char(&body, '\n');
	/* Unless a file was simply saved that way, its CRs mean something, as in a diff. */
	bool is_added = add_text(&body, path, bytes, has_bare_newline(bytes), error);
	for (size_t i = 0; i < body.len; i++)
		lines += body.data[i] == '\n';
	buf_add_text(out, FILE_START);
	if (span_find(buf_span(&body), span_of(FILE_END)))
		buf_printf(out, FILE_LINES "%zu\" ", lines);
	buf_add_text(out, FILE_NAME);
	utf8_add_printable(out, span_of(path));
	buf_add_text(out, "\">");
	buf_add(out, buf_span(&body));
	buf_add_text(out, FILE_END);
	buf_release(&body);
	return is_added;
}

bool attachments_add(struct attachments *files, const char *path, struct span bytes,
		     struct buf *error)
{
	const char *name = path ? path : "standard input";
	struct buf why = { 0 };

	if (!image_type(bytes)) {
		buf_add_text(&files->text, files->text.len ? "\n\n" : "");
		return path ? add_file(&files->text, path, bytes, error)
			    : add_text(&files->text, name, bytes, true, error);
	}
	files->images = files->images ? files->images : json_array();
	bool is_added = json_array_append_new(files->images, image_block(bytes, &why)) == 0;
	if (!is_added)
		buf_printf(error, "%s: %s", name, why.data);
	buf_release(&why);
	return is_added;
}

bool attachments_read(struct attachments *files, const char *path, struct buf *error)
{
	struct buf bytes = { 0 };
	bool is_added = file_read(path, &bytes, FILE_SIZE_MAX) == 0;

	if (!is_added)
		buf_printf(error, "cannot read %s: %s", path, strerror(errno));
	else
		is_added = attachments_add(files, path, buf_span(&bytes), error);
	buf_release(&bytes);
	return is_added;
}

json_t *attachments_finish(struct attachments *files, struct span prompt)
{
	json_t *content = files->images ? files->images : json_array();

	buf_add_text(&files->text, files->text.len && prompt.len ? "\n\n" : "");
	buf_add(&files->text, prompt);
	if (span_trim(buf_span(&files->text)).len)
		json_array_insert_new(content, 0, message_text_block(buf_span(&files->text)));
	buf_release(&files->text);
	files->images = NULL;
	if (json_array_size(content))
		return message_user_new(content);
	json_decref(content);
	return NULL;
}

bool attachments_next(struct span *text, struct span *name)
{
	struct span rest = *text, tag, line;

	if (!span_starts_with(rest, FILE_START) || !span_next_line(&rest, &tag) || !rest.len)
		return false;
	const char *key = span_find(tag, span_of(FILE_NAME));
	unsigned long lines = span_starts_with(tag, FILE_START FILE_LINES)
				      ? strtoul(tag.data + strlen(FILE_START FILE_LINES), NULL, 10)
				      : 0;
	while (lines && span_next_line(&rest, &line))
		lines--;
	const char *end =
		span_find((struct span){ rest.data - 1, rest.len + 1 }, span_of(FILE_END));
	if (!key || !end)
		return false;
	*name = span_from(tag, (size_t)(key - tag.data) + strlen(FILE_NAME));
	name->len -= name->len >= strlen("\">") ? strlen("\">") : 0;
	*text = span_trim(span_from(*text, (size_t)(end - text->data) + strlen(FILE_END)));
	return true;
}

struct span attachments_skip(struct span text)
{
	while (attachments_next(&text, &(struct span){ 0 }))
		continue;
	return text;
}
