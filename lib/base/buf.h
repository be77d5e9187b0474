/* Bytes: a borrowed span, and a growable buffer that owns them. */
#ifndef PI_BUF_H
#define PI_BUF_H

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/compiler.h"

/* The bytes need not end in NUL. A span whose data is NULL stands for "none". */
struct span {
	const char *data;
	size_t len;
};

/* Starts as { 0 }. Once anything was added, data[len] is NUL. */
struct buf {
	char *data;
	size_t len, capacity;
};

#define NO_SPAN ((struct span){ 0 })

static inline struct span span_of(const char *text)
{
	return (struct span){ text, strlen(text) };
}

static inline struct span span_from(struct span span, size_t offset)
{
	return (struct span){ span.data + offset, span.len - offset };
}

static inline bool span_equal(struct span a, struct span b)
{
	return a.len == b.len && (!a.len || !memcmp(a.data, b.data, a.len));
}

static inline bool span_is(struct span span, const char *text)
{
	return span_equal(span, span_of(text));
}

bool span_starts_with(struct span span, const char *prefix);
/* The first place where `needle` occurs in `span`, or NULL. */
const char *span_find(struct span span, struct span needle);
struct span span_trim(struct span span);
/* Takes the next line, without its LF, off the front of *rest; false when nothing is left. */
bool span_next_line(struct span *rest, struct span *line);
/* FNV-1a. Names of stored files contain this hash, so the algorithm must never change. */
uint64_t span_hash(struct span span);
/* A terminated copy, the caller's to free. */
char *span_copy(struct span span);
/* Puts ASCII letters in lower case, in place, and returns text. */
char *lower_case(char *text);
/* Whether `word` is in a set that is written "a|b|c". */
bool is_one_of(const char *word, const char *set);
char *xformat(const char *format, ...) PRINTF_LIKE(1) NEVER_NULL;

void buf_grow(struct buf *buf, size_t more);
/* Appends text, unless it is empty, after a blank line if something comes before it. */
void buf_add_paragraph(struct buf *buf, struct span text);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2);
void buf_vprintf(struct buf *buf, const char *format, va_list args)
	__attribute__((format(printf, 2, 0)));
void buf_drop_front(struct buf *buf, size_t count);
/* Empties the buffer, keeping its memory for reuse unless that is large. */
void buf_clear(struct buf *buf);
/* Hands the text, never NULL, to the caller and leaves the buffer empty. */
char *buf_detach(struct buf *buf);
void buf_release(struct buf *buf);

/* Returns room for `more` bytes at the end; buf_set_len() then says how many were used. */
static inline char *buf_reserve(struct buf *buf, size_t more)
{
	if (!buf->data || buf->len + more >= buf->capacity)
		buf_grow(buf, more);
	return buf->data + buf->len;
}

static inline void buf_set_len(struct buf *buf, size_t len)
{
	buf->len = len;
	if (buf->data)
		buf->data[len] = '\0';
}

static inline void buf_add(struct buf *buf, struct span bytes)
{
	if (!bytes.len)
		return;
	memcpy(buf_reserve(buf, bytes.len), bytes.data, bytes.len);
	buf_set_len(buf, buf->len + bytes.len);
}

static inline void buf_add_char(struct buf *buf, char byte)
{
	*buf_reserve(buf, 1) = byte;
	buf_set_len(buf, buf->len + 1);
}

static inline void buf_add_text(struct buf *buf, const char *text)
{
	buf_add(buf, span_of(text));
}

static inline const char *buf_text(const struct buf *buf)
{
	return buf->data ? buf->data : "";
}

static inline struct span buf_span(const struct buf *buf)
{
	return (struct span){ buf_text(buf), buf->len };
}

#endif
