/* JSON read in place, for records that are too many or too large to build a tree for.
 * A property test holds every function here to jansson's result. */
#ifndef PI_SCAN_H
#define PI_SCAN_H

#include <jansson.h>
#include <stdint.h>

#include "base/alloc.h"
#include "base/buf.h"

enum { JSON_DEPTH_MAX = 2048 };

/* Whether text is one JSON value, with any white space around it, that jansson would accept.
 * The other functions take only text that passed, or parts of it that they returned. They treat
 * an absent span, or a value of the wrong type, as empty. */
bool scan_is_valid(struct span text);
/* The same, for text that will be embedded `depth` levels down in another value. */
bool scan_is_valid_within(struct span text, int depth);

/* A new reference to the value that jansson would parse, made several times faster. */
json_t *scan_build_tree(struct span value);

/* The value of one member, or NO_SPAN. */
struct span scan_member(struct span object, const char *name);
/* Several members in one pass: values[i] is that of names[i], or NO_SPAN. */
void scan_members(struct span object, size_t count, const char *const names[],
		  struct span values[]);
/* Steps through an array. Start with *element = NO_SPAN; false after the last. */
bool scan_next_element(struct span array, struct span *element);

/* The type shows in the first byte: one of " { [ t f n, or a number's. NUL when absent. */
static inline char scan_type(struct span value)
{
	return value.len ? value.data[0] : '\0';
}

bool scan_string_is(struct span value, const char *text);
/* Appends a string's decoded bytes. */
void scan_add_string(struct buf *out, struct span value);
/* A whole number's value, or `fallback`. */
int64_t scan_integer(struct span value, int64_t fallback);

/* The value of a member that is a number and not negative; otherwise 0. */
double scan_amount(struct span member);

/* Reads the \uXXXX escape, or surrogate pair, at the start of any text. Returns its length, or 0
 * if it is malformed. A lone surrogate is returned as it is. */
size_t scan_unicode_escape(struct span text, uint32_t *codepoint);

static inline bool is_surrogate(uint32_t codepoint)
{
	return codepoint >= 0xd800 && codepoint <= 0xdfff;
}

/* The length of the string token at the start of any text, closed or not. */
size_t scan_string_len(struct span text);
/* How many leading bytes of any text stand for themselves in a JSON string, and are ASCII. */
size_t scan_plain_prefix(struct span text);

#endif
