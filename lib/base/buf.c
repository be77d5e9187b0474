#define _GNU_SOURCE /* for memmem(), which POSIX has since 2024 */
#include "base/buf.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"

enum { REUSED_CAPACITY_MAX = 512 * 1024 };

bool span_starts_with(struct span span, const char *prefix)
{
	size_t len = strlen(prefix);
	return span.len >= len && span_is((struct span){ span.data, len }, prefix);
}

const char *span_find(struct span span, struct span needle)
{
	return span.data && needle.data ? memmem(span.data, span.len, needle.data, needle.len)
					: NULL;
}

bool is_one_of(const char *word, const char *set)
{
	for (; *set; set += *set == '|') {
		struct span member = { set, strcspn(set, "|") };

		if (span_is(member, word))
			return true;
		set += member.len;
	}
	return false;
}

struct span span_trim(struct span span)
{
	while (span.len && isspace((unsigned char)span.data[0]))
		span = span_from(span, 1);
	while (span.len && isspace((unsigned char)span.data[span.len - 1]))
		span.len--;
	return span;
}

bool span_next_line(struct span *rest, struct span *line)
{
	if (!rest->len)
		return false;
	const char *newline = memchr(rest->data, '\n', rest->len);
	*line = (struct span){ rest->data, newline ? (size_t)(newline - rest->data) : rest->len };
	*rest = span_from(*rest, line->len + (newline != NULL));
	return true;
}

uint64_t span_hash(struct span span)
{
	uint64_t hash = 0xcbf29ce484222325;

	for (size_t i = 0; i < span.len; i++)
		hash = (hash ^ (unsigned char)span.data[i]) * 0x100000001b3;
	return hash;
}

char *span_copy(struct span span)
{
	char *copy = xmalloc(span.len + 1);
	if (span.len)
		memcpy(copy, span.data, span.len);
	copy[span.len] = '\0';
	return copy;
}

char *lower_case(char *text)
{
	for (char *at = text; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return text;
}

void buf_grow(struct buf *buf, size_t more)
{
	size_t needed = buf->len + more + 1;
	size_t grown = buf->capacity + buf->capacity / 2 + 64;

	buf->capacity = needed > grown ? needed : grown;
	buf->data = xrealloc(buf->data, buf->capacity);
	buf->data[buf->len] = '\0';
}

void buf_vprintf(struct buf *buf, const char *format, va_list args)
{
	va_list again;

	va_copy(again, args);
	char *end = buf_reserve(buf, 32);
	size_t room = buf->capacity - buf->len;
	int len = vsnprintf(end, room, format, args);
	if (len >= 0 && (size_t)len >= room)
		vsnprintf(buf_reserve(buf, (size_t)len), (size_t)len + 1, format, again);
	va_end(again);
	buf_set_len(buf, buf->len + (len > 0 ? (size_t)len : 0));
}

void buf_add_paragraph(struct buf *buf, struct span text)
{
	if (!text.len)
		return;
	while (buf->len && buf->data[buf->len - 1] == '\n')
		buf_set_len(buf, buf->len - 1);
	buf_add_text(buf, buf->len ? "\n\n" : "");
	buf_add(buf, text);
}

void buf_printf(struct buf *buf, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	buf_vprintf(buf, format, args);
	va_end(args);
}

char *xformat(const char *format, ...)
{
	struct buf text = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	return buf_detach(&text);
}

void buf_drop_front(struct buf *buf, size_t count)
{
	if (!count)
		return;
	memmove(buf->data, buf->data + count, buf->len - count);
	buf_set_len(buf, buf->len - count);
}

void buf_clear(struct buf *buf)
{
	if (buf->capacity > REUSED_CAPACITY_MAX)
		buf_release(buf);
	else
		buf_set_len(buf, 0);
}

char *buf_detach(struct buf *buf)
{
	char *text = buf->data ? buf->data : xstrdup("");
	*buf = (struct buf){ 0 };
	return text;
}

void buf_release(struct buf *buf)
{
	free(buf->data);
	*buf = (struct buf){ 0 };
}
