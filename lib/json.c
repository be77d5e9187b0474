#include "json.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "file.h"
#include "record.h"
#include "scan.h"
#include "utf8.h"

enum { PARSE_FLAGS = JSON_DECODE_ANY | JSON_ALLOW_NUL };

/* The length of the string token at the start of text, closed or not. */
static size_t string_len(struct span text)
{
	size_t len = 1;
	while (len < text.len && text.data[len] != '"')
		len += text.data[len] == '\\' && len + 1 < text.len ? 2 : 1;
	return len + (len < text.len);
}

static size_t repair_string(struct buf *out, struct span text)
{
	struct span rest = { text.data, string_len(text) };
	size_t token_len = rest.len;
	bool is_key = scan_type(span_trim(span_from(text, token_len))) == ':';

	while (rest.len) {
		uint32_t codepoint;
		size_t len = scan_unicode_escape(rest, &codepoint);
		bool refused = len && (is_surrogate(codepoint) || (is_key && !codepoint));

		if (!len)
			len = span_starts_with(rest, "\\\\") ? 2 : utf8_char_len(rest);
		buf_add(out, !len || refused ? span_of(UTF8_REPLACEMENT)
					     : (struct span){ rest.data, len });
		rest = span_from(rest, len ? len : 1);
	}
	return token_len;
}

static size_t repair_number(struct buf *out, struct span text)
{
	struct span number = { text.data, 1 };
	while (number.len < text.len && text.data[number.len] &&
	       strchr("0123456789+-.eE", text.data[number.len]))
		number.len++;

	json_error_t error;
	json_t *parsed = json_loadb(number.data, number.len, PARSE_FLAGS, &error);
	if (!parsed && json_error_code(&error) == json_error_numeric_overflow) {
		char *digits = span_copy(number);
		double value = strtod(digits, NULL);
		buf_printf(out, "%.17e", isfinite(value) ? value : value < 0 ? -1e308 : 1e308);
		free(digits);
	} else {
		buf_add(out, number);
	}
	json_decref(parsed);
	return number.len;
}

static void repair(struct buf *out, struct span text, bool keep_lines)
{
	while (text.len) {
		char first = text.data[0];
		size_t len = 1;

		if (first == '"')
			len = repair_string(out, text);
		else if (first == '-' || isdigit((unsigned char)first))
			len = repair_number(out, text);
		else if (keep_lines || (first != '\n' && first != '\r'))
			buf_add_char(out, first);
		else
			buf_add_char(out, ' ');
		text = span_from(text, len);
	}
}

void json_add_repaired(struct buf *out, struct span text)
{
	repair(out, text, false);
}

json_t *json_parse(struct span text, json_error_t *error)
{
	struct buf repaired = { 0 };

	if (scan_is_valid(text))
		return scan_tree(text);
	repair(&repaired, text, true);
	json_t *value = json_loadb(buf_text(&repaired), repaired.len, PARSE_FLAGS, error);
	buf_release(&repaired);
	return value;
}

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
		at += comment ? comment : first == '"' ? string_len(rest) : 1;
	}
}

/* What jansson's `token` most likely is, in a file that someone typed or pasted. */
static const char *likely_slip(const json_error_t *why, const char *token)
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
	const char *slip = likely_slip(why, quotation ? quotation + strlen(near) : "");
	size_t len = quotation ? (size_t)(quotation - why->text) : strlen(why->text);

	buf_printf(error, "%s:%d: invalid JSON in column %d: %.*s", path, why->line, why->column,
		   (int)len, why->text);
	if (slip)
		buf_printf(error, "; %s", slip);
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
	json_t *value = json_loadb(json.data, json.len, PARSE_FLAGS | JSON_REJECT_DUPLICATES, &why);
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

	if (file_read(path, &text, RECORD_SIZE_MAX) < 0) {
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

void json_add_escaped(struct buf *out, struct span text)
{
	static const char letters[128] = { ['"'] = '"',  ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f',
					   ['\n'] = 'n', ['\r'] = 'r',  ['\t'] = 't' };

	while (text.len) {
		size_t len = scan_plain_prefix(text);
		unsigned char first = (unsigned char)text.data[0];

		if (len || (first >= 0x80 && (len = utf8_char_len(text))))
			buf_add(out, (struct span){ text.data, len });
		else if (first >= 0x80)
			buf_add_text(out, UTF8_REPLACEMENT);
		else if (letters[first])
			buf_add(out, (struct span){ (char[]){ '\\', letters[first] }, 2 });
		else
			buf_printf(out, "\\u%04x", first);
		text = span_from(text, len ? len : 1);
	}
}

void json_add_string(struct buf *out, struct span text)
{
	buf_add_char(out, '"');
	json_add_escaped(out, text);
	buf_add_char(out, '"');
}

static void add_real(struct buf *out, double value)
{
	char text[32];

	for (int digits = 15; digits <= 17; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, value);
		if (strtod(text, NULL) == value)
			break;
	}
	buf_add_text(out, text);
}

static void add_object(struct buf *out, const json_t *object)
{
	const char *key;
	json_t *member;
	size_t count = 0;

	buf_add_char(out, '{');
	json_object_foreach ((json_t *)object, key, member) {
		if (count++)
			buf_add_char(out, ',');
		json_add_string(out, span_of(key));
		buf_add_char(out, ':');
		json_add(out, member);
	}
	buf_add_char(out, '}');
}

/* jansson's writer has one precision for all reals, so it can't print both 0.1 and 1/3 well. */
void json_add(struct buf *out, const json_t *value)
{
	if (json_is_object(value)) {
		add_object(out, value);
	} else if (json_is_array(value)) {
		buf_add_char(out, '[');
		for (size_t i = 0; i < json_array_size(value); i++) {
			if (i)
				buf_add_char(out, ',');
			json_add(out, json_array_get(value, i));
		}
		buf_add_char(out, ']');
	} else if (json_is_string(value)) {
		json_add_string(out, json_span(value));
	} else if (json_is_integer(value)) {
		buf_printf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
	} else if (json_is_real(value)) {
		add_real(out, json_real_value(value));
	} else {
		buf_add_text(out, json_is_true(value)    ? "true"
				  : json_is_false(value) ? "false"
							 : "null");
	}
}

void json_add_new(struct buf *out, json_t *value)
{
	json_add(out, value);
	json_decref(value);
}

json_t *json_text(struct span text)
{
	json_t *string = json_stringn(text.len ? text.data : "", text.len);

	if (!string) {
		struct buf repaired = { 0 };
		utf8_add_repaired(&repaired, text);
		string = json_stringn_nocheck(repaired.data, repaired.len);
		buf_release(&repaired);
	}
	return string;
}

json_t *json_textf(const char *format, ...)
{
	struct buf text = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	json_t *string = json_text(buf_span(&text));
	buf_release(&text);
	return string;
}

struct span json_span(const json_t *string)
{
	return (struct span){ json_string_value(string), json_string_length(string) };
}

const char *json_get_string(const json_t *object, const char *key, const char *fallback)
{
	const char *text = json_string_value(json_object_get(object, key));
	return text ? text : fallback;
}

json_int_t json_get_integer(const json_t *object, const char *key, json_int_t fallback)
{
	const json_t *number = json_object_get(object, key);
	double real = json_real_value(number);

	if (json_is_integer(number))
		return json_integer_value(number);
	return json_is_real(number) && real > -9e18 && real < 9e18 ? (json_int_t)real : fallback;
}

bool json_get_flag(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

bool json_member_is(const json_t *object, const char *key, const char *text)
{
	struct span member = json_span(json_object_get(object, key));
	return member.data && span_is(member, text);
}

void json_set_default_new(json_t *object, const char *key, json_t *value)
{
	const json_t *present = json_object_get(object, key);

	if (present && !json_is_null(present))
		json_decref(value);
	else
		json_object_set_new(object, key, value);
}
