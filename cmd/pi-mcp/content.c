#include "content.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/base64.h"
#include "base/dirs.h"
#include "base/file.h"
#include "base/list.h"
#include "base/utf8.h"
#include "message/image.h"
#include "message/message.h"
#include "pi/mask.h"
#include "pi/secrets.h"
#include "schema/schema.h"
#include "session/private.h"

#define ROUNDED_NOTE "[Numbers of over 64 bits are rounded here.]"

enum { PROGRESS_TEXT_MAX = 1024, REPEAT_MIN = 256 };

/* What a model can't take becomes a note, so that it knows that something was there. */
static json_t *note(const char *what, const json_t *source, const char *why)
{
	return message_text_block_new(
		json_textf("[%s (%.100s) left out: %s]", what,
			   json_get_string(source, "mimeType", "unknown type"), why));
}

/* Judged by its bytes: a bad image in the transcript would fail every later request. */
static json_t *image_or_note(const char *what, const json_t *source, const char *field)
{
	struct buf why = { 0 };
	json_t *block = image_block_from_base64(json_span(json_object_get(source, field)), &why);

	if (!block)
		block = note(what, source, buf_text(&why));
	buf_release(&why);
	return block;
}

/* Returns the path of a new private file, the caller's to free, or NULL with errno set. */
static char *save(struct span bytes)
{
	/* Sandboxed tools have a /tmp of their own, but can read the session's outputs. */
	const char *session = getenv(SANDBOX_PATH_VARIABLE) ? getenv("PI_SESSION_FILE") : NULL;
	char *folder = session ? session_private_path(session) : NULL;
	char *path = folder ? dirs_join(span_of(folder), PRIVATE_OUTPUTS "/pi-mcp-XXXXXX")
			    : dirs_temporary("pi-mcp-XXXXXX");
	int fd = mkstemp(path);
	int error = fd < 0 || file_write_all(fd, bytes) < 0 ? errno : 0;

	if (error && fd >= 0)
		unlink(path);
	file_close(&fd);
	free(folder);
	if (!error)
		return path;
	free(path);
	errno = error;
	return NULL;
}

static bool is_text(const char *mime_type, struct span bytes)
{
	const char *const *pattern = WORDS("text/*", "*[/+]json", "*[/+]xml", "*[/+-]yaml",
					   "*/toml", "*/javascript", "*/sql", "*/x-ndjson");
	char *type = lower_case(span_copy((struct span){ mime_type, strcspn(mime_type, "; ") }));

	while (*pattern && fnmatch(*pattern, type, 0) != 0)
		pattern++;
	free(type);
	return *pattern && !memchr(bytes.data, '\0', bytes.len);
}

static json_t *file_or_note(const char *what, const json_t *source, struct span bytes)
{
	char *path = save(bytes);
	json_t *block = path ? message_text_block_new(json_textf(
				       "[%s (%.100s, %zu bytes) is saved in %s]", what,
				       json_get_string(source, "mimeType", "unknown type"),
				       bytes.len, path))
			     : note(what, source, strerror(errno));

	free(path);
	return block;
}

static json_t *convert_blob(const json_t *resource)
{
	const char *what = json_get_string(resource, "uri", "resource");
	struct span blob = json_span(json_object_get(resource, "blob"));
	struct buf bytes = { 0 };
	json_t *block;

	if (!blob.data || !base64_decode(&bytes, blob))
		block = note(what, resource, "it has neither text nor a blob in base 64");
	else if (image_type(buf_span(&bytes)))
		block = image_or_note(what, resource, "blob");
	else if (is_text(json_get_string(resource, "mimeType", ""), buf_span(&bytes)))
		block = message_text_block(utf8_skip_bom(buf_span(&bytes)));
	else
		block = file_or_note(what, resource, buf_span(&bytes));
	buf_release(&bytes);
	return block;
}

/* A string as it is, and any other value as JSON. */
static json_t *text_block_of(const json_t *value)
{
	struct buf text = { 0 };

	if (value && !json_is_string(value))
		json_add(&text, value);
	json_t *block = message_text_block(text.len ? buf_span(&text) : json_span(value));

	buf_release(&text);
	return block;
}

static json_t *convert(const json_t *block)
{
	const json_t *resource = json_object_get(block, "resource");
	const char *name = json_get_string(block, "name", "");

	if (!json_object_get(block, "type"))
		return text_block_of(block);
	if (json_member_is(block, "type", "text"))
		return text_block_of(json_object_get(block, "text"));
	if (json_member_is(block, "type", "image"))
		return image_or_note("image", block, "data");
	if (json_member_is(block, "type", "resource_link"))
		return message_text_block_new(
			json_textf("[resource %s: %s]", json_get_string(block, "uri", ""),
				   json_get_string(block, "description", name)));
	if (!json_member_is(block, "type", "resource"))
		return note(json_get_string(block, "type", "content"), block,
			    "a model cannot read it");
	if (json_get_string(resource, "text", NULL))
		return message_text_block(json_span(json_object_get(resource, "text")));
	return convert_blob(resource);
}

/* Replaces all text blocks by one that has the start of their text. */
static void shorten(json_t *result, size_t limit)
{
	json_t *content = json_object_get(result, "content");
	struct buf text = { 0 };
	struct buf kept = { 0 };

	message_add_text(&text, result);
	if (text.len > limit) {
		buf_add(&kept, utf8_head(buf_span(&text), limit));
		buf_printf(&kept, "\n\n[Showing %zu of %zu bytes. ", kept.len, text.len);
		char *path = save(buf_span(&text));
		buf_printf(&kept,
			   path ? "The whole text is in %s]" : "The rest could not be saved: %s]",
			   path ? path : strerror(errno));
		free(path);
		for (size_t i = json_array_size(content); i-- > 0;)
			if (json_member_is(json_array_get(content, i), "type", "text"))
				json_array_remove(content, i);
		json_array_insert_new(content, 0, message_text_block(buf_span(&kept)));
	}
	buf_release(&text);
	buf_release(&kept);
}

static bool says(const json_t *block, const json_t *value)
{
	const json_t *text = json_object_get(block, "text");
	json_t *parsed = json_is_string(text) ? json_parse(json_span(text), NULL) : NULL;
	bool is_same = json_equal(text, value) || json_equal(parsed, value);

	json_decref(parsed);
	return is_same;
}

/* Servers should repeat structured content as text. The SDKs wrap a plain value or a list in an
 * object of one member, and give each item of a list a block. */
static bool repeats(const json_t *content, json_t *structured)
{
	const json_t *only = json_object_size(structured) == 1
				     ? json_object_iter_value(json_object_iter(structured))
				     : NULL;
	size_t count = json_array_size(content), items = 0;

	for (size_t i = 0; i < count; i++) {
		const json_t *block = json_array_get(content, i);

		if (says(block, structured) || says(block, only))
			return true;
		items += says(block, json_array_get(only, i));
	}
	return count && items == count && items == json_array_size(only);
}

static bool carries(const json_t *blocks, const json_t *string)
{
	const json_t *block;
	size_t index;

	json_array_foreach (blocks, index, block) {
		const json_t *resource = json_object_get(block, "resource");

		for (const char *const *key = WORDS("text", "data", "blob"); *key; key++)
			if (json_equal(json_object_get(resource ? resource : block, *key), string))
				return true;
	}
	return false;
}

/* A new copy with a note for each long string that a block has too, such as an image in base 64. */
static json_t *without_repeats(json_t *value, const json_t *blocks)
{
	const char *key;
	json_t *member;
	size_t index;

	if (json_string_length(value) >= REPEAT_MIN && carries(blocks, value))
		return json_string("[given above]");
	json_t *copy = json_copy(value);
	json_array_foreach (value, index, member)
		json_array_set_new(copy, index, without_repeats(member, blocks));
	json_object_foreach (value, key, member)
		json_object_set_new(copy, key, without_repeats(member, blocks));
	return copy;
}

static json_t *unless_null(json_t *value)
{
	return json_is_null(value) ? NULL : value;
}

json_t *content_from_result(const json_t *result, const json_t *schema, size_t limit)
{
	const json_t *blocks = unless_null(json_object_get(result, "content"));
	json_t *structured = unless_null(json_object_get(result, "structuredContent"));
	json_t *content = json_array();
	struct buf encoded = { 0 };

	for (size_t i = 0; i < json_array_size(blocks); i++)
		json_array_append_new(content, convert(json_array_get(blocks, i)));
	/* A sloppy server sends one block for the list, or its answer under a name of its own. */
	if (blocks && !json_is_array(blocks))
		json_array_append_new(content, convert(blocks));
	if (!blocks && !structured && json_object_size(result))
		json_array_append_new(content, text_block_of(result));
	json_add(&encoded, structured);
	if (structured && !repeats(content, structured)) {
		json_t *rest = without_repeats(structured, blocks);

		json_array_append_new(content, text_block_of(rest));
		if (!schema_numbers_are_exact(rest, NULL))
			json_array_append_new(content, message_text_block(span_of(ROUNDED_NOTE)));
		json_decref(rest);
	}
	struct buf problems = { 0 };
	bool is_error = json_get_flag(result, "isError");
	bool misfits = structured && !is_error && !schema_fits(schema, structured, &problems);
	if (misfits)
		json_array_insert_new(
			content, 0,
			message_text_block_new(json_textf("The call ran, but its result does not "
							  "fit the tool's own outputSchema:%s",
							  buf_text(&problems))));
	buf_release(&problems);

	json_t *converted = json_pack(
		"{so s{sO*} sb}", "content", content, "details", "structuredContent",
		limit && encoded.len > limit ? NULL : structured, "isError", is_error || misfits);
	secrets_load();
	mask_json(converted); /* before the text is cut or saved */
	if (limit)
		shorten(converted, limit);
	buf_release(&encoded);
	return converted;
}

static json_t *number_at(const json_t *object, const char *key)
{
	return json_is_number(json_object_get(object, key)) ? json_object_get(object, key) : NULL;
}

json_t *content_from_progress(const json_t *params)
{
	json_t *progress = number_at(params, "progress");
	json_t *total = number_at(params, "total");
	struct span message = span_of(json_get_string(params, "message", ""));
	struct buf text = { 0 };

	buf_printf(&text, "%.15g", json_number_value(progress));
	if (total)
		buf_printf(&text, "/%.15g", json_number_value(total));
	if (message.len)
		buf_add_char(&text, ' ');
	buf_add(&text, utf8_head(message, PROGRESS_TEXT_MAX));

	json_t *partial =
		json_pack("{so s{sO* sO*}}", "content", message_text_content(buf_span(&text)),
			  "details", "progress", progress, "total", total);
	buf_release(&text);
	return partial;
}
