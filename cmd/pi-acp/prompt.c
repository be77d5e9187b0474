/* From the content blocks of an editor's prompt to a user message. */
#include <ctype.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "acp.h"
#include "base/base64.h"
#include "base/path.h"
#include "message/attachment.h"
#include "message/image.h"
#include "message/message.h"

/* A larger file is only named, and the model can read the parts that it needs. */
enum { LINKED_FILE_MAX = 1024 * 1024 };

struct draft {
	struct buf text;
	struct attachments files;
};

/* An editor cuts a sentence into blocks around each mention, mostly leaving the spaces in. */
static void add_words(struct draft *draft, struct span words)
{
	const struct buf *text = &draft->text;

	if (text->len && words.len && !isspace((unsigned char)text->data[text->len - 1]) &&
	    !isspace((unsigned char)words.data[0]))
		buf_add_char(&draft->text, ' ');
	buf_add(&draft->text, words);
}

/* The path of a file:// URI, or any other URI as it is. The caller frees it. */
static char *name_of(const char *uri)
{
	return span_starts_with(span_of(uri), "file:///") ? path_from_model(uri)
							  : span_copy(span_of(uri));
}

/* What can't be attached, such as a folder or a program, is still named. */
static void add_link(struct draft *draft, const char *uri)
{
	char *name = name_of(uri);
	size_t len_before = draft->files.text.len;
	struct buf ignored = { 0 };
	struct stat status;

	add_words(draft, span_of(name));
	if (*name == '/' && stat(name, &status) == 0 && S_ISREG(status.st_mode) &&
	    status.st_size <= LINKED_FILE_MAX && !attachments_read(&draft->files, name, &ignored))
		buf_set_len(&draft->files.text, len_before);
	buf_release(&ignored);
	free(name);
}

static bool add_resource(struct draft *draft, const json_t *resource, struct buf *error)
{
	struct span text = json_span(json_object_get(resource, "text"));
	struct span blob = json_span(json_object_get(resource, "blob"));
	char *name = name_of(json_get_string(resource, "uri", ""));
	struct buf bytes = { 0 };
	bool added = *name && (text.data || (blob.data && base64_decode(&bytes, blob)));

	if (added)
		added = attachments_add(&draft->files, name, text.data ? text : buf_span(&bytes),
					error);
	else
		buf_add_text(error, "a resource needs a uri, and a text or a blob in base64");
	add_words(draft, span_of(name));
	buf_release(&bytes);
	free(name);
	return added;
}

static bool add_image(struct draft *draft, struct span base64, struct buf *error)
{
	if (!draft->files.images)
		draft->files.images = json_array();
	return !json_array_append_new(draft->files.images, image_block_from_base64(base64, error));
}

static bool add_block(struct draft *draft, const json_t *block, struct buf *error)
{
	struct span text = json_span(json_object_get(block, "text"));
	const char *uri = json_get_string(block, "uri", NULL);

	if (json_member_is(block, "type", "image"))
		return add_image(draft, json_span(json_object_get(block, "data")), error);
	if (json_member_is(block, "type", "resource"))
		return add_resource(draft, json_object_get(block, "resource"), error);
	if (json_member_is(block, "type", "text") && text.data) {
		add_words(draft, text);
	} else if (json_member_is(block, "type", "resource_link") && uri) {
		add_link(draft, uri);
	} else {
		buf_add_text(error, "each block of a prompt must be a text, an image, a resource "
				    "or a resource_link");
		return false;
	}
	return true;
}

json_t *prompt_to_message(const json_t *blocks, struct buf *error)
{
	struct draft draft = { 0 };
	bool added = true;

	for (size_t i = 0; added && i < json_array_size(blocks); i++)
		added = add_block(&draft, json_array_get(blocks, i), error);
	json_t *message = attachments_finish(&draft.files, buf_span(&draft.text));
	if (added && !message)
		buf_add_text(error, "\"prompt\" must be a list of blocks that is not empty");
	message_mark_typed(message, json_span(json_object_get(json_array_get(blocks, 0), "text")));
	buf_release(&draft.text);
	if (added)
		return message;
	json_decref(message);
	return NULL;
}
