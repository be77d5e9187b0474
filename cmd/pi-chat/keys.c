#include "keys.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/utf8.h"

enum { SHIFT = 1, ALT = 2, CONTROL = 4, UTF8_MAX = 4, KEYPAD_ENTER = 57414 };

static size_t measure_whole(struct span bytes)
{
	size_t len = 2;

	if (bytes.data[0] != '\033') {
		len = utf8_char_len(bytes);
		return len ? len : bytes.len >= UTF8_MAX || !(bytes.data[bytes.len - 1] & 0x80);
	}
	if (bytes.len < 2)
		return 0;
	if (bytes.data[1] == '\033' || bytes.data[1] & 0x80)
		return 1;
	if (bytes.data[1] != '[' && bytes.data[1] != 'O')
		return 2;
	/* The Linux console starts a function key with two brackets. */
	len += span_starts_with(bytes, "\033[[");
	while (len < bytes.len && bytes.data[len] >= '0' && bytes.data[len] <= '?')
		len++;
	return len == bytes.len ? 0 : len + (isprint((unsigned char)bytes.data[len]) != 0);
}

size_t keys_measure(struct span bytes, bool paused)
{
	size_t len = bytes.len ? measure_whole(bytes) : 0;

	return !len && paused && span_starts_with(bytes, "\033") ? bytes.len : len;
}

static void add_modified(struct buf *out, unsigned long code, unsigned long modifiers)
{
	if (code == KEYPAD_ENTER)
		code = '\r';
	if (code == '\r' && modifiers & (SHIFT | ALT | CONTROL)) {
		buf_add_text(out, KEY_NEW_LINE);
	} else if (code == '\t' && modifiers & SHIFT) {
		buf_add_text(out, KEY_SHIFT_TAB);
	} else if (code && code < 0x80) {
		buf_add_text(out, modifiers & ALT ? "\033" : "");
		if (!(modifiers & CONTROL) || code < ' ' || code == 0x7f)
			buf_add_char(out,
				     (char)(modifiers & SHIFT ? toupper((int)code) : (int)code));
		else if (code > '@')
			buf_add_char(out, (char)(code & 0x1f));
	}
}

void keys_add_plain(struct buf *out, struct span key)
{
	char *text = span_copy(key), *at = text + 1;
	unsigned long numbers[3] = { 0, 1, 0 };
	char last = text[key.len - 1];

	for (size_t i = 0; key.len > 2 && i < COUNT_OF(numbers) && (*at == '[' || *at == ';'); i++)
		numbers[i] = strtoul(at + 1, &at, 10);
	if (key.len <= 2 || text[0] != '\033')
		buf_add(out, key);
	else if (last == 'u')
		add_modified(out, numbers[0], numbers[1] - 1);
	else if (last == '~' && numbers[0] == 27)
		add_modified(out, numbers[2], numbers[1] - 1);
	else
		buf_printf(out, "\033[%s", text + 2);
	free(text);
}
