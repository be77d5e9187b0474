/* What the scanner's files share: finding where a token ends. */
#ifndef PI_SCAN_TOKEN_H
#define PI_SCAN_TOKEN_H

#include <stdint.h>

#include "base/buf.h"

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

/* The rest take text that is known to be valid. */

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

#endif
