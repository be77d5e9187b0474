/* Parsing, and the repair of text that jansson would refuse or that a model wrote badly. */
#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/utf8.h"
#include "json/json.h"
#include "json/scan.h"

#define NUMBER_MAX 1e308

static size_t repair_string(struct buf *out, struct span text)
{
	struct span rest = { text.data, scan_string_len(text) };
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

static bool has_short_form(double value)
{
	char text[32];

	snprintf(text, sizeof(text), "%.*g", DBL_DIG, value);
	return strtod(text, NULL) == value;
}

bool json_may_be_rounded(const json_t *number)
{
	double size = fabs(json_real_value(number));

	return size >= NUMBER_MAX || (size >= 0x1p63 && !has_short_form(size));
}

static size_t repair_number(struct buf *out, struct span text)
{
	struct span number = { text.data, 1 };
	while (number.len < text.len && text.data[number.len] &&
	       strchr("0123456789+-.eE", text.data[number.len]))
		number.len++;

	json_error_t error;
	json_t *parsed = json_loadb(number.data, number.len, JSON_PARSE_FLAGS, &error);
	if (!parsed && json_error_code(&error) == json_error_numeric_overflow) {
		char *digits = span_copy(number);
		double value = strtod(digits, NULL);
		/* What was rounded must not pass for a round number, such as 1e23. */
		value *= has_short_form(value) ? 1 + DBL_EPSILON : 1;
		buf_printf(out, "%.17e",
			   isfinite(value) ? value
			   : value < 0     ? -NUMBER_MAX
					   : NUMBER_MAX);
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
		return scan_build_tree(text);
	repair(&repaired, text, true);
	json_t *value = json_loadb(buf_text(&repaired), repaired.len, JSON_PARSE_FLAGS, error);
	buf_release(&repaired);
	return value;
}

static size_t escape_len(struct span text)
{
	uint32_t codepoint;

	if (text.len > 1 && text.data[1] && strchr("\"\\/bfnrt", text.data[1]))
		return 2;
	return scan_unicode_escape(text, &codepoint);
}

/* Copies a string whose opening quote was taken. Returns what follows it. */
static struct span copy_string(struct buf *out, struct span rest)
{
	while (rest.len && rest.data[0] != '"') {
		size_t len = rest.data[0] == '\\' ? escape_len(rest) : scan_plain_prefix(rest);

		if (!len && (unsigned char)rest.data[0] >= 0x80)
			len = 1;
		if (len)
			buf_add(out, (struct span){ rest.data, len });
		else
			json_add_escaped(out, (struct span){ rest.data, 1 });
		rest = span_from(rest, len ? len : 1);
	}
	if (rest.len)
		buf_add_char(out, '"');
	return span_from(rest, rest.len > 0);
}

/* White space between two words stays, lest "1 2" become a number. */
void json_add_mended(struct buf *out, struct span rest)
{
	while (rest.len) {
		unsigned char byte = (unsigned char)rest.data[0];

		rest = span_from(rest, 1);
		if (!isspace(byte))
			buf_add_char(out, (char)byte);
		else if (out->len && rest.len && isalnum((unsigned char)out->data[out->len - 1]) &&
			 isalnum((unsigned char)rest.data[0]))
			buf_add_char(out, ' ');
		if (byte == '"')
			rest = copy_string(out, rest);
	}
}
