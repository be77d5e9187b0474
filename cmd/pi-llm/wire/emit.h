/* JSON written from patterns, so that text which is already JSON passes through as bytes. */
#ifndef PI_LLM_EMIT_H
#define PI_LLM_EMIT_H

#include "json/scan.h"

/* In the pattern ' stands for ", and a leading comma is left out where nothing precedes it.
 *	%j  a span of JSON, as it is            %q  any span, as a string
 *	%c  a span that is a JSON string,       %s  a C string, as a string
 *	    without its quotes                  %d  an int64_t; %f a double */
void emit(struct buf *out, const char *pattern, ...);
/* Decodes what stood between the quotes of a valid JSON string. */
void add_unescaped(struct buf *out, struct span escaped);

/* What stands between the quotes of a JSON string, still escaped; empty for any other value. */
static inline struct span string_content(struct span value)
{
	return scan_type(value) == '"' ? (struct span){ value.data + 1, value.len - 2 } : NO_SPAN;
}

/* Whether value is a string with something in it. */
static inline bool string_is_set(struct span value)
{
	return value.len > 2 && value.data[0] == '"';
}

#endif
