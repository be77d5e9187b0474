/* Values as compact text. */
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/utf8.h"
#include "json/json.h"
#include "json/scan.h"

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

int json_save_at(int dir_fd, const char *name, const json_t *value, bool durable)
{
	struct buf text = { 0 };

	json_add(&text, value);
	buf_add_char(&text, '\n');
	int result = file_replace_at(dir_fd, name, buf_span(&text), durable);
	buf_release(&text);
	return result;
}
