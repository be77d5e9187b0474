/* jansson for any input: any bytes become a string, and what JSON allows but jansson refuses
 * (invalid UTF-8, lone surrogates, huge numbers) is repaired. Use these rather than json_load*,
 * json_dump* and, for outside text, json_string. */
#ifndef PI_JSON_H
#define PI_JSON_H

#include <jansson.h>

#include "base/buf.h"
#include "base/program.h"

enum { JSON_PARSE_FLAGS = JSON_DECODE_ANY | JSON_ALLOW_NUL };

/* A new reference to any JSON value, or NULL with *error (optional) filled in. */
json_t *json_parse(struct span text, json_error_t *error);
/* Whether a parsed number was too large to be kept as written. True for every whole number past 64
 * bits, and false for one such as 6.02e23. */
bool json_may_be_rounded(const json_t *number);
/* Reads a file as editors save it: BOM, CRLF, comments, trailing commas. On failure returns NULL,
 * sets errno (EINVAL for bad JSON, ENODATA for none) and appends "PATH: why" or "PATH:LINE: why"
 * to *error. */
json_t *json_parse_file(const char *path, struct buf *error);
/* The same for a file of settings, which must hold an object. One that is missing or empty gives
 * {}, as does a NULL path. */
json_t *json_parse_object_file(const char *path, struct buf *error);
/* The same where a broken file is not ours to complain of: that gives {} too. */
json_t *json_peek_file(const char *path);
/* Stores value, on one line, as file_replace_at() does. */
int json_save_at(int dir_fd, const char *name, const json_t *value, bool durable);
/* Turns comments and trailing commas into spaces, so that line numbers stay right. */
void json_blank_leniencies(struct buf *text);
/* Appends text on one line, with its strings and numbers repaired. Bad syntax stays bad. */
void json_add_repaired(struct buf *out, struct span text);
/* Appends text compactly, with raw control characters and unknown escapes in its strings escaped.
 * Text that was cut is never closed. */
void json_add_mended(struct buf *out, struct span text);

/* Appends value compactly, numbers in their shortest exact form. NULL is written as null. */
void json_add(struct buf *out, const json_t *value);
/* Steals value, so json_pack() can be the argument. */
void json_add_new(struct buf *out, json_t *value);
/* Appends any bytes as a JSON string, with quotes, or only what goes between them. */
void json_add_string(struct buf *out, struct span text);
void json_add_escaped(struct buf *out, struct span text);

/* A new string from any bytes, never NULL. */
json_t *json_text(struct span text);
json_t *json_textf(const char *format, ...) PRINTF_LIKE(1);
/* A string's bytes, borrowed; NO_SPAN for anything else. */
struct span json_span(const json_t *string);

/* Members, borrowed. Each tolerates a NULL object and a missing or mistyped member. */
const char *json_get_string(const json_t *object, const char *key, const char *fallback);
json_int_t json_get_integer(const json_t *object, const char *key, json_int_t fallback);
bool json_get_flag(const json_t *object, const char *key);
bool json_member_is(const json_t *object, const char *key, const char *text);
/* Whether it is an array that has this string. */
bool json_lists(const json_t *array, const char *text);
/* Sets key unless it has a value other than null. Steals value. */
void json_set_default_new(json_t *object, const char *key, json_t *value);

#endif
