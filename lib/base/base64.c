#include "base/base64.h"

#include <stdint.h>

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_encode(struct buf *out, struct span bytes)
{
	for (size_t at = 0; at < bytes.len; at += 3) {
		char quad[] = { '=', '=', '=', '=' };
		uint32_t group = 0;

		for (size_t i = at; i < at + 3; i++)
			group = group << 8 | (i < bytes.len ? (unsigned char)bytes.data[i] : 0U);
		for (size_t i = 0; i < 4 && at + i <= bytes.len; i++)
			quad[i] = digits[group >> (18 - 6 * i) & 63];
		buf_add(out, (struct span){ quad, sizeof(quad) });
	}
}

void base64_encode_for_url(struct buf *out, struct span bytes)
{
	size_t start = out->len;

	base64_encode(out, bytes);
	buf_set_len(out, start + (bytes.len * 4 + 2) / 3);
	for (size_t i = start; i < out->len; i++)
		if (out->data[i] == '+' || out->data[i] == '/')
			out->data[i] = out->data[i] == '+' ? '-' : '_';
}

bool base64_decode(struct buf *out, struct span text)
{
	uint32_t bits = 0;
	int bit_count = 0;

	for (size_t at = 0; at < text.len; at++) {
		char byte = text.data[at];
		const char *digit = memchr(digits, byte, sizeof(digits) - 1);

		if (byte == '=' || byte == '\r' || byte == '\n')
			continue;
		if (!digit)
			return false;
		bits = bits << 6 | (uint32_t)(digit - digits);
		bit_count += 6;
		if (bit_count >= 8) {
			bit_count -= 8;
			buf_add_char(out, (char)(bits >> bit_count & 255));
		}
	}
	return true;
}
