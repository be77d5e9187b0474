/* JSON as people type it. */
#include <ctype.h>
#include <errno.h>

#include "base/file.h"
#include "base/utf8.h"
#include "json/json.h"
#include "json/scan.h"

static size_t comment_len(struct span text)
{
	bool block = span_starts_with(text, "/*");
	if (!block && !span_starts_with(text, "//"))
		return 0;
	size_t len = 2;
	while (len < text.len && !span_starts_with(span_from(text, len), block ? "*/" : "\n"))
		len++;
	return block && len < text.len ? len + 2 : len;
}

void json_blank_leniencies(struct buf *text)
{
	char *comma = NULL;

	for (size_t at = 0; at < text->len;) {
		struct span rest = span_from(buf_span(text), at);
		size_t comment = comment_len(rest);
		char first = rest.data[0];

		for (size_t i = 0; i < comment; i++)
			text->data[at + i] = rest.data[i] == '\n' ? '\n' : ' ';
		if (comma && (first == '}' || first == ']'))
			*comma = ' ';
		if (!comment && !isspace((unsigned char)first))
			comma = first == ',' ? text->data + at : NULL;
		at += comment ? comment : first == '"' ? scan_string_len(rest) : 1;
	}
}

/* How to mend a file that someone typed or pasted, given the token that jansson stopped at. */
static const char *likely_fix(const json_error_t *why, const char *token)
{
	if (json_error_code(why) == json_error_invalid_utf8)
		return "save the file as UTF-8";
	if (json_error_code(why) != json_error_invalid_syntax)
		return NULL;
	if (strstr(why->text, "invalid escape"))
		return "write a backslash as \\\\";
	if (*token == '`')
		return "remove the Markdown fence";
	if (*token == '#')
		return "a comment starts with //";
	if ((unsigned char)*token >= 0x80)
		return "retype the curly quote or special space there";
	if (*token == '\'' || isalpha((unsigned char)*token))
		return "put text in double quotes";
	return NULL;
}

static void explain_syntax(const char *path, const json_error_t *why, struct buf *error)
{
	static const char near[] = " near '";
	const char *quotation = strstr(why->text, near); /* left out, since it could be a key */
	const char *fix = likely_fix(why, quotation ? quotation + strlen(near) : "");
	size_t len = quotation ? (size_t)(quotation - why->text) : strlen(why->text);

	buf_printf(error, "%s:%d: invalid JSON in column %d: %.*s", path, why->line, why->column,
		   (int)len, why->text);
	if (fix)
		buf_printf(error, "; %s", fix);
}

/* Nothing is repaired here: a key or a path with a byte replaced would be another one. */
static json_t *parse_typed(const char *path, struct buf *text, struct buf *error)
{
	json_error_t why;

	json_blank_leniencies(text);
	struct span json = utf8_skip_bom(buf_span(text));
	if (!span_trim(json).len) {
		buf_printf(error, "%s: the file is empty", path);
		errno = ENODATA;
		return NULL;
	}
	json_t *value =
		json_loadb(json.data, json.len, JSON_PARSE_FLAGS | JSON_REJECT_DUPLICATES, &why);
	if (!value)
		explain_syntax(path, &why, error);
	errno = EINVAL;
	return value;
}

json_t *json_parse_file(const char *path, struct buf *error)
{
	struct buf text = { 0 };
	json_t *value = NULL;
	int failure = EINVAL;

	if (file_read(path, &text, FILE_SIZE_MAX) < 0) {
		failure = errno;
		buf_printf(error, "%s: %s", path, strerror(failure));
	} else if (memchr(buf_text(&text), '\0', text.len)) {
		buf_printf(error, "%s: holds NUL bytes, as UTF-16 does; save it as UTF-8", path);
	} else {
		value = parse_typed(path, &text, error);
		failure = errno;
	}
	buf_release(&text);
	errno = failure;
	return value;
}

json_t *json_parse_object_file(const char *path, struct buf *error)
{
	struct buf why = { 0 };
	json_t *value = path ? json_parse_file(path, &why) : json_object();

	if (!value && (errno == ENOENT || errno == ENOTDIR || errno == ENODATA))
		value = json_object();
	else if (!value)
		buf_add(error, buf_span(&why));
	buf_release(&why);
	if (!value || json_is_object(value))
		return value;
	buf_printf(error, "%s: it must hold a JSON object", path);
	json_decref(value);
	return NULL;
}

json_t *json_peek_file(const char *path)
{
	struct buf ignored = { 0 };
	json_t *object = json_parse_object_file(path, &ignored);

	buf_release(&ignored);
	return object ? object : json_object();
}
