/* usage: scan SEED COUNT. Checks random JSON, half of it damaged, against jansson. */
#include "tests/unit/scan_oracle.h"

static uint64_t state;

static size_t below(size_t limit)
{
	state = state * 6364136223846793005 + 1442695040888963407;
	return (state >> 33) % limit;
}

#define ONE_OF(choices) ((choices)[below(COUNT_OF(choices))])

static void add_string(struct buf *out)
{
	static const char *const pieces[] = {
		"a",       "a",
		"a",       "b",
		"\\u0061", "plain text, long enough",
		"\\\"",    "\\\\",
		"\\/",     "\\n",
		"\\t",     "\\b",
		"{",       "]",
		",",       ":",
		"é",       "✓",
		"😀",       "\\ud83d\\ude00",
		"\\u00e9", "\\u0000",
		"\\u2028", "\x7f",
	};

	buf_add_char(out, '"');
	for (size_t count = below(4); count; count--)
		buf_add_text(out, ONE_OF(pieces));
	buf_add_char(out, '"');
}

static void add_value(struct buf *out, int depth)
{
	static const char *const spaces[] = { "", "", "", " ", "\n\t", "\r" };
	static const char *const atoms[] = {
		"0",
		"-0",
		"12",
		"0.1",
		"-1.5e3",
		"1E+2",
		"1e-400",
		"1e308",
		"1e309",
		"0.30000000000000004",
		"true",
		"false",
		"null",
		"9223372036854775807",
		"9223372036854775808",
		"-9223372036854775808",
		"-9223372036854775809",
		"1e19",
	};
	size_t kind = below(depth < 4 ? 4 : 2);

	buf_add_text(out, ONE_OF(spaces));
	if (kind == 0) {
		buf_add_text(out, ONE_OF(atoms));
	} else if (kind == 1) {
		add_string(out);
	} else {
		buf_add_char(out, kind == 2 ? '{' : '[');
		for (size_t count = below(4); count; count--) {
			if (kind == 2) {
				add_string(out);
				buf_printf(out, "%s:", ONE_OF(spaces));
			}
			add_value(out, depth + 1);
			buf_add_text(out, count > 1 ? "," : "");
		}
		buf_add_char(out, kind == 2 ? '}' : ']');
	}
	buf_add_text(out, ONE_OF(spaces));
}

static void damage(struct buf *text)
{
	static const char bytes[] = "\"\\{}[],:0.e-+ud8 \x01\x80\xc0\xe0\xed\xf0\xf4\xff";
	size_t at = below(text->len);

	if (below(4))
		text->data[at] = ONE_OF(bytes);
	else
		buf_set_len(text, at);
}

int main(int argc, char **argv)
{
	struct buf text = { 0 };
	long valid = 0, count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;

	state = argc == 3 ? strtoull(argv[1], NULL, 10) : 0;
	for (long i = 0; i < count; i++) {
		buf_clear(&text);
		add_value(&text, 0);
		if (below(2))
			damage(&text);
		valid += oracle_check(buf_span(&text));
	}
	for (size_t depth = JSON_DEPTH_MAX - 1; depth <= JSON_DEPTH_MAX + 1; depth++) {
		buf_clear(&text);
		for (size_t i = 0; i <= 2 * depth; i++)
			buf_add_char(&text, i < depth   ? '['
					    : i > depth ? ']'
					    : depth % 2 ? '1'
							: ' ');
		oracle_check(buf_span(&text));
	}
	buf_release(&text);
	printf("%ld valid, %ld invalid\n", valid, count - valid);
	return valid && valid < count ? 0 : 1;
}
