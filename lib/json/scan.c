#include "json/scan.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/utf8.h"

static inline const char *skip_space(const char *at, const char *end)
{
	while (at < end && *at <= ' ' && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
		at++;
	return at;
}

static inline const char *skip_plain(const char *at, const char *end)
{
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
	/* Eight bytes at a time: a subtraction sets the top bit of the first special one. */
	const uint64_t ones = 0x0101010101010101;
	for (uint64_t word; end - at >= 8; at += 8) {
		memcpy(&word, at, 8);
		uint64_t special = word | (word - ones * ' ') | ((word ^ ones * '"') - ones) |
				   ((word ^ ones * '\\') - ones);
		if (special & ones * 0x80)
			return at + __builtin_ctzll(special & ones * 0x80) / 8;
	}
#endif
	while (at < end && (signed char)*at >= ' ' && *at != '"' && *at != '\\')
		at++;
	return at;
}

/* The byte that \letter stands for, or NUL. */
static inline char unescape(char letter)
{
	static const char bytes[256] = { ['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
					 ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t' };
	return bytes[(unsigned char)letter];
}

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

/* Each check takes the position of a token and returns its end, or NULL. */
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

/* The rest of this file takes text that is known to be valid. */

static inline bool is_escaped(const char *quote)
{
	const char *run = quote;

	while (run[-1] == '\\')
		run--;
	return (quote - run) % 2;
}

static inline const char *skip_string(const char *at, const char *end)
{
	at = skip_plain(at + 1, end);
	while (*at != '"' || is_escaped(at))
		at = memchr(at + 1, '"', (size_t)(end - at - 1));
	return at + 1;
}

static inline struct span value_at(const char *start, const char *end)
{
	const char *at = start;

	if (*at == '"') {
		at = skip_string(at, end);
	} else if (*at == '{' || *at == '[') {
		size_t depth = 0;
		do {
			depth += *at == '{' || *at == '[';
			depth -= *at == '}' || *at == ']';
			at = *at == '"' ? skip_string(at, end) : at + 1;
		} while (depth);
	} else {
		while (at != end && *at > ' ' && *at != ',' && *at != '}' && *at != ']')
			at++;
	}
	return (struct span){ start, (size_t)(at - start) };
}

/* The first item of a container that opens with `opener`, or NULL. */
static const char *first_item(struct span container, char opener)
{
	if (!container.len)
		return NULL;
	const char *end = container.data + container.len;
	const char *at = skip_space(container.data, end);
	if (*at != opener)
		return NULL;
	at = skip_space(at + 1, end);
	return *at == '}' || *at == ']' ? NULL : at;
}

static const char *item_after(struct span item, const char *end)
{
	const char *at = skip_space(item.data + item.len, end);
	return *at == ',' ? skip_space(at + 1, end) : NULL;
}

void scan_members(struct span object, size_t count, const char *const names[], struct span values[])
{
	for (size_t i = 0; i < count; i++)
		values[i] = NO_SPAN;
	for (const char *at = first_item(object, '{'); at;) {
		const char *end = object.data + object.len;
		struct span key = { at, (size_t)(skip_string(at, end) - at) };
		struct span value =
			value_at(skip_space(skip_space(at + key.len, end) + 1, end), end);

		for (size_t i = 0; i < count; i++)
			if ((at[1] == names[i][0] || at[1] == '\\' || at[1] == '"') &&
			    scan_string_is(key, names[i]))
				values[i] = value;
		at = item_after(value, end);
	}
}

struct span scan_member(struct span object, const char *name)
{
	struct span value;
	scan_members(object, 1, &name, &value);
	return value;
}

bool scan_next_element(struct span array, struct span *element)
{
	const char *at = element->data ? item_after(*element, array.data + array.len)
				       : first_item(array, '[');
	if (at)
		*element = value_at(at, array.data + array.len);
	return at != NULL;
}

void scan_add_string(struct buf *out, struct span value)
{
	if (scan_type(value) != '"')
		return;
	struct span rest = { value.data + 1, value.len - 2 };
	for (const char *escape; (escape = memchr(rest.data, '\\', rest.len));) {
		size_t plain = (size_t)(escape - rest.data);
		uint32_t codepoint = (unsigned char)unescape(escape[1]);

		buf_add(out, (struct span){ rest.data, plain });
		rest = span_from(rest, plain);
		rest = span_from(rest, codepoint ? 2 : scan_unicode_escape(rest, &codepoint));
		if (codepoint < 0x80)
			buf_add_char(out, (char)codepoint);
		else
			utf8_add_codepoint(out, codepoint);
	}
	buf_add(out, rest);
}

/* Reads the value at *at, and moves *at to its end. `text` is room for decoding strings. */
static json_t *build(const char **at, const char *end, struct buf *text)
{
	if (**at != '{' && **at != '[') {
		struct span token = value_at(*at, end);

		*at += token.len;
		if (*token.data != '"')
			return json_loadb(token.data, token.len, JSON_DECODE_ANY, NULL);
		buf_set_len(text, 0);
		scan_add_string(text, token);
		return json_stringn_nocheck(buf_text(text), text->len);
	}
	json_t *container = **at == '{' ? json_object() : json_array();
	struct buf key = { 0 };

	for (*at = skip_space(*at + 1, end); **at != '}' && **at != ']';) {
		if (json_is_object(container)) {
			struct span name = value_at(*at, end);

			buf_set_len(&key, 0);
			scan_add_string(&key, name);
			*at = skip_space(skip_space(*at + name.len, end) + 1, end);
			json_object_set_new_nocheck(container, buf_text(&key),
						    build(at, end, text));
		} else {
			json_array_append_new(container, build(at, end, text));
		}
		*at = skip_space(*at, end);
		*at = **at == ',' ? skip_space(*at + 1, end) : *at;
	}
	++*at;
	buf_release(&key);
	return container;
}

json_t *scan_build_tree(struct span value)
{
	const char *end = value.data + value.len, *at = skip_space(value.data, end);
	struct buf text = { 0 };
	json_t *tree = build(&at, end, &text);

	buf_release(&text);
	return tree;
}

bool scan_string_is(struct span value, const char *text)
{
	if (scan_type(value) != '"')
		return false;
	size_t same = 0;
	const char *raw = value.data + 1;
	while (raw[same] == text[same] && raw[same] != '"' && raw[same] != '\\')
		same++;
	if (raw[same] != '\\')
		return raw[same] == '"' && !text[same];

	struct buf decoded = { 0 };
	scan_add_string(&decoded, value);
	bool equal = span_is(buf_span(&decoded), text);
	buf_release(&decoded);
	return equal;
}

int64_t scan_integer(struct span value, int64_t fallback)
{
	bool negative = scan_type(value) == '-';
	uint64_t magnitude = 0;

	for (size_t i = negative; i < value.len; i++) {
		if (value.data[i] < '0' || value.data[i] > '9')
			return fallback;
		magnitude = magnitude * 10 + (uint64_t)(value.data[i] - '0');
	}
	return value.len ? (int64_t)(negative ? 0 - magnitude : magnitude) : fallback;
}

double scan_amount(struct span member)
{
	/* The number is within an object, so what follows it ends it. */
	return member.len && *member.data >= '0' && *member.data <= '9' ? strtod(member.data, NULL)
									: 0;
}
