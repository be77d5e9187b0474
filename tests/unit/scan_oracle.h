/* Holds lib/scan and lib/json to jansson's result on any bytes. Aborts where they differ. */
#ifndef PI_TESTS_SCAN_ORACLE_H
#define PI_TESTS_SCAN_ORACLE_H

#include <stdio.h>
#include <stdlib.h>

#include "json/json.h"
#include "json/scan.h"

static inline void oracle_expect(bool holds, const char *what, struct span text)
{
	if (holds)
		return;
	fprintf(stderr, "%s: %.*s\n", what, (int)text.len, text.data);
	abort();
}

static inline json_t *oracle_load(struct span text)
{
	/* jansson takes a NUL byte after a value for the end of its input. */
	if (memchr(text.data, '\0', text.len))
		return NULL;
	return json_loadb(text.data, text.len, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
}

static inline void oracle_compare(struct span text, json_t *value)
{
	struct span element = NO_SPAN;
	struct buf bytes = { 0 };
	const char *key;
	json_t *child;
	size_t index;

	oracle_expect(text.data != NULL, "a member is missing", text);
	json_object_foreach (value, key, child)
		oracle_compare(scan_member(text, key), child);
	json_array_foreach (value, index, child) {
		oracle_expect(scan_next_element(text, &element), "too few elements", text);
		oracle_compare(element, child);
	}
	oracle_expect(!scan_next_element(text, &element), "too many elements", text);
	oracle_expect(!scan_member(text, "a").data == !json_object_get(value, "a"), "member a",
		      text);
	scan_add_string(&bytes, text);
	oracle_expect(span_equal(buf_span(&bytes), json_span(value)), "strings differ", text);
	oracle_expect(scan_string_is(text, "a") ==
			      (json_is_string(value) && span_is(json_span(value), "a")),
		      "string a", text);
	oracle_expect(scan_integer(text, 7) ==
			      (json_is_integer(value) ? json_integer_value(value) : 7),
		      "integers differ", text);

	/* What we write reads back the same, though a whole real may come back as an integer. */
	buf_clear(&bytes);
	json_add(&bytes, value);
	json_t *again = oracle_load(buf_span(&bytes));
	bool is_container = json_is_object(value) || json_is_array(value);
	oracle_expect(again && (is_container || json_equal(again, value) ||
				(json_is_real(value) &&
				 json_number_value(again) == json_real_value(value))),
		      "it does not survive writing", text);
	json_decref(again);
	buf_release(&bytes);
}

/* Returns whether the text was valid. */
static inline bool oracle_check(struct span text)
{
	json_t *value = oracle_load(text);
	struct buf written = { 0 };

	oracle_expect(scan_is_valid(text) == (value != NULL), "validity differs", text);
	if (value)
		oracle_compare(span_trim(text), value);
	json_add_string(&written, text);
	oracle_expect(scan_is_valid(buf_span(&written)), "bytes do not become a string", text);
	buf_release(&written);
	json_t *parsed = json_parse(text, NULL);
	oracle_expect(!value || json_equal(parsed, value), "trees differ", text);
	json_decref(parsed);
	json_decref(value);
	return value != NULL;
}

#endif
