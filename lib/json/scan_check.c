/* Whether text is JSON. Each check takes the position of a token and returns its end, or NULL. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/utf8.h"
#include "json/scan.h"
#include "json/scan_token.h"

size_t scan_plain_prefix(struct span text)
{
	return (size_t)(skip_plain(text.data, text.data + text.len) - text.data);
}

size_t scan_string_len(struct span text)
{
	size_t len = 1;
	while (len < text.len && text.data[len] != '"')
		len += text.data[len] == '\\' && len + 1 < text.len ? 2 : 1;
	return len + (len < text.len);
}

static bool read_code_unit(struct span text, uint32_t *unit)
{
	if (text.len < 6 || text.data[0] != '\\' || text.data[1] != 'u')
		return false;
	char digits[5] = { 0 };
	memcpy(digits, text.data + 2, 4);
	*unit = (uint32_t)strtoul(digits, NULL, 16);
	return strspn(digits, "0123456789abcdefABCDEF") == 4;
}

size_t scan_unicode_escape(struct span text, uint32_t *codepoint)
{
	uint32_t low;

	if (!read_code_unit(text, codepoint))
		return 0;
	if ((*codepoint & 0xfc00) != 0xd800 || !read_code_unit(span_from(text, 6), &low) ||
	    (low & 0xfc00) != 0xdc00)
		return 6;
	*codepoint = 0x10000 + ((*codepoint & 0x3ff) << 10) + (low & 0x3ff);
	return 12;
}

static size_t special_len(struct span text, bool is_key)
{
	uint32_t codepoint;

	if (text.data[0] != '\\')
		return (unsigned char)text.data[0] < ' ' ? 0 : utf8_char_len(text);
	if (text.len >= 2 && unescape(text.data[1]))
		return 2;
	size_t len = scan_unicode_escape(text, &codepoint);
	return len && !is_surrogate(codepoint) && (codepoint || !is_key) ? len : 0;
}

static inline const char *check_string(const char *at, const char *end, bool is_key)
{
	for (at++; (at = skip_plain(at, end)) < end;) {
		if (*at == '"')
			return at + 1;
		size_t len = special_len((struct span){ at, (size_t)(end - at) }, is_key);
		if (!len)
			break;
		at += len;
	}
	return NULL;
}

static const char *skip_digits(const char *at, const char *end)
{
	const char *start = at;
	while (at < end && *at >= '0' && *at <= '9')
		at++;
	return at > start ? at : NULL;
}

static bool number_fits(struct span number, bool whole)
{
	char *text = span_copy(number);
	errno = 0;
	bool fits = whole ? (strtoll(text, NULL, 10), errno == 0) : isfinite(strtod(text, NULL));
	free(text);
	return fits;
}

static const char *check_number(const char *start, const char *end)
{
	const char *at = start + (*start == '-');

	at = at < end && *at == '0' ? at + 1 : skip_digits(at, end);
	const char *whole_end = at;
	if (at && at < end && *at == '.')
		at = skip_digits(at + 1, end);
	bool has_exponent = at && at < end && (*at == 'e' || *at == 'E');
	if (has_exponent)
		at = skip_digits(at + 1 + (at + 1 < end && (at[1] == '+' || at[1] == '-')), end);
	if (!at || (!has_exponent && whole_end - start <= 18))
		return at;
	return number_fits((struct span){ start, (size_t)(at - start) }, at == whole_end) ? at
											  : NULL;
}

static const char *check_word(const char *at, const char *end, const char *word)
{
	size_t len = strlen(word);
	return (size_t)(end - at) >= len && !memcmp(at, word, len) ? at + len : NULL;
}

static const char *check_value(const char *at, const char *end, int depth);

static const char *check_container(const char *at, const char *end, int depth)
{
	char closer = *at == '{' ? '}' : ']';

	at = skip_space(at + 1, end);
	if (at < end && *at == closer)
		return at + 1;
	for (;; at = skip_space(at + 1, end)) {
		if (closer == '}') {
			if (at == end || *at != '"' || !(at = check_string(at, end, true)))
				return NULL;
			at = skip_space(at, end);
			if (at == end || *at != ':')
				return NULL;
			at = skip_space(at + 1, end);
		}
		at = check_value(at, end, depth + 1);
		if (!at || (at = skip_space(at, end)) == end)
			return NULL;
		if (*at != ',')
			return *at == closer ? at + 1 : NULL;
	}
}

static const char *check_value(const char *at, const char *end, int depth)
{
	if (at == end || depth >= JSON_DEPTH_MAX)
		return NULL;
	switch (*at) {
	case '"':
		return check_string(at, end, false);
	case '{':
	case '[':
		return check_container(at, end, depth);
	case 't':
		return check_word(at, end, "true");
	case 'f':
		return check_word(at, end, "false");
	case 'n':
		return check_word(at, end, "null");
	default:
		return check_number(at, end);
	}
}

bool scan_is_valid_within(struct span text, int depth)
{
	if (!text.len)
		return false;
	const char *end = text.data + text.len;
	const char *at = check_value(skip_space(text.data, end), end, depth);
	return at && skip_space(at, end) == end;
}

bool scan_is_valid(struct span text)
{
	return scan_is_valid_within(text, 0);
}
