/* Members, elements and scalars of valid text. */
#include "json/scan.h"

#include "base/utf8.h"
#include "json/scan_token.h"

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
