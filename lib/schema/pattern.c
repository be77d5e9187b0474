/* A schema's ECMAScript regular expressions, run by PCRE2 on the walk's budget. */
#include "schema/walk.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>

#include "base/alloc.h"

enum { HEAP_LIMIT_KB = 64 * 1024, COMPILE_COST = 1000, MATCH_COST = 100 };

struct schema_pattern {
	pcre2_code *code; /* NULL if it did not compile */
};

/* PCRE2 knows Unicode's general categories by their short names only. */
static const char *const spellings[][2] = {
	{ "General_Category=", "" },
	{ "gc=", "" },
	{ "Letter}", "L}" },
	{ "Lowercase_Letter}", "Ll}" },
	{ "Uppercase_Letter}", "Lu}" },
	{ "Mark}", "M}" },
	{ "Number}", "N}" },
	{ "Decimal_Number}", "Nd}" },
	{ "digit}", "Nd}" },
	{ "Punctuation}", "P}" },
	{ "Symbol}", "S}" },
	{ "Separator}", "Z}" },
	{ "Control}", "Cc}" },
};

static void respell(struct buf *out, struct span rest)
{
	while (rest.len) {
		bool property = span_starts_with(rest, "\\p{") || span_starts_with(rest, "\\P{");
		size_t len = property ? 3 : rest.data[0] == '\\' && rest.len > 1 ? 2 : 1;
		bool is_class = len == 2 && strchr("dDsSwW", rest.data[1]);

		buf_add(out, (struct span){ rest.data, len });
		rest = span_from(rest, len);
		/* To PCRE2, [\w-.] is a range that makes no sense. */
		if (is_class && span_starts_with(rest, "-"))
			buf_add_char(out, '\\');
		for (size_t i = 0; property && i < COUNT_OF(spellings); i++) {
			if (span_starts_with(rest, spellings[i][0])) {
				buf_add_text(out, spellings[i][1]);
				rest = span_from(rest, strlen(spellings[i][0]));
			}
		}
	}
}

static pcre2_code *compile(const char *expression)
{
	uint32_t options = PCRE2_UTF | PCRE2_ALT_BSUX | PCRE2_DOLLAR_ENDONLY |
			   PCRE2_ALLOW_EMPTY_CLASS | PCRE2_MATCH_UNSET_BACKREF |
			   PCRE2_NEVER_BACKSLASH_C | PCRE2_AUTO_CALLOUT;
	struct buf text = { 0 };
	PCRE2_SIZE offset;
	int error;

	respell(&text, span_of(expression));
	pcre2_compile_context *context = pcre2_compile_context_create(NULL);
	if (context)
		pcre2_set_compile_extra_options(context, PCRE2_EXTRA_ALT_BSUX);
	pcre2_code *code = pcre2_compile((PCRE2_SPTR)buf_text(&text), text.len, options, &error,
					 &offset, context);
	pcre2_compile_context_free(context);
	buf_release(&text);
	return code;
}

static const pcre2_code *find_code(struct schema_walk *walk, const char *expression)
{
	const json_t *number = json_object_get(walk->pattern_numbers, expression);
	size_t count = json_object_size(walk->pattern_numbers);

	if (number)
		return walk->patterns[json_integer_value(number)].code;
	schema_spend(walk, COMPILE_COST);
	if (!count)
		walk->pattern_numbers = json_object();
	json_object_set_new_nocheck(walk->pattern_numbers, expression,
				    json_integer((json_int_t)count));
	walk->patterns = xgrow(walk->patterns, count, sizeof(*walk->patterns));
	return walk->patterns[count].code = compile(expression);
}

struct meter {
	struct schema_walk *walk;
	size_t position;
};

/* PCRE2's own limit starts afresh at each position and counts a long run of characters as one. */
static int charge(pcre2_callout_block *step, void *context)
{
	struct meter *meter = context;
	size_t now = step->current_position;
	size_t advance = now > meter->position ? now - meter->position : 0;

	meter->position = now;
	return schema_spend(meter->walk, advance + 2) ? 0 : PCRE2_ERROR_CALLOUT;
}

bool schema_pattern_matches(struct schema_walk *walk, const char *expression, struct span text,
			    bool fallback)
{
	const pcre2_code *code = find_code(walk, expression);

	if (!schema_spend(walk, MATCH_COST + text.len) || !code)
		return fallback;
	pcre2_match_data *found = pcre2_match_data_create(1, NULL);
	pcre2_match_context *limits = pcre2_match_context_create(NULL);
	struct meter meter = { .walk = walk };
	int result = PCRE2_ERROR_NOMEMORY;

	if (found && limits) {
		pcre2_set_heap_limit(limits, HEAP_LIMIT_KB);
		pcre2_set_callout(limits, charge, &meter);
		result = pcre2_match(code, (PCRE2_SPTR)text.data, text.len, 0, 0, found, limits);
	}
	walk->gave_up |= result < PCRE2_ERROR_NOMATCH;
	pcre2_match_context_free(limits);
	pcre2_match_data_free(found);
	return result >= 0;
}

void schema_patterns_free(struct schema_walk *walk)
{
	for (size_t i = 0; i < json_object_size(walk->pattern_numbers); i++)
		pcre2_code_free(walk->patterns[i].code);
	free(walk->patterns);
	json_decref(walk->pattern_numbers);
}
