#include "message/attachment.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/platform.h"
#include "base/text_file.h"
#include "base/utf8.h"
#include "message/image.h"
#include "message/message.h"

#define FILE_START "<file name=\""
#define FILE_END "\n</file>"

bool attachments_operand_is_file(const char *operand)
{
	return operand[0] == '@' && operand[1] &&
	       (!strpbrk(operand, " \n") || access(operand + 1, F_OK) == 0);
}

static bool has_bare_newline(struct span bytes)
{
	for (size_t i = 0; i < bytes.len; i++)
		if (bytes.data[i] == '\n' && (!i || bytes.data[i - 1] != '\r'))
			return true;
	return false;
}

int attachments_add(struct attachments *files, const char *path, struct span bytes,
		    struct buf *error)
{
	struct buf *text = &files->text, why = { 0 };
	const char *name = path ? path : "standard input";
	int result;

	if (image_type(bytes)) {
		files->images = files->images ? files->images : json_array();
		if ((result = json_array_append_new(files->images, image_block(bytes, &why))) < 0)
			buf_printf(error, "%s: %s", name, why.data);
		buf_release(&why);
		return result;
	}
	buf_add_text(text, text->len ? "\n\n" : "");
	if (path)
		buf_printf(text, FILE_START "%s\">\n", path);
	/* Unless a file was simply saved that way, its CRs mean something, as in a diff. */
	if (path && !has_bare_newline(bytes))
		result = text_file_decode(name, bytes, text, error);
	else if ((result = text_file_check(name, bytes, error)) == 0)
		buf_add(text, utf8_skip_bom(bytes));
	while (text->len && text->data[text->len - 1] == '\n')
		buf_set_len(text, text->len - 1);
	buf_add_text(text, path ? FILE_END : "");
	return result;
}

int attachments_read(struct attachments *files, const char *path, struct buf *error)
{
	struct buf bytes = { 0 };
	int result = file_read(path, &bytes, FILE_SIZE_MAX);

	if (result < 0)
		buf_printf(error, "cannot read %s: %s", path, strerror(errno));
	else
		result = attachments_add(files, path, buf_span(&bytes), error);
	buf_release(&bytes);
	return result;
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
	const char *end =
		span_starts_with(*text, FILE_START)
			? platform_find_bytes(text->data, text->len, FILE_END, strlen(FILE_END))
			: NULL;

	if (!end)
		return false;
	*name = (struct span){ text->data + strlen(FILE_START), 0 };
	while (name->data[name->len] != '"' && name->data[name->len] != '\n')
		name->len++;
	*text = span_trim(span_from(*text, (size_t)(end - text->data) + strlen(FILE_END)));
	return true;
}

struct span attachments_skip(struct span text)
{
	while (attachments_next(&text, &(struct span){ 0 }))
		continue;
	return text;
}
