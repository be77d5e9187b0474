/* Random Markdown, cut at random: the rows must be those of the whole text, fit the page, hold
 * every letter, and have no control character but in our own colour sequences. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "markdown.h"

enum { ROUNDS = 3000, PIECES_MAX = 300 };

static const char *const pieces[] = {
	"word",
	"a",
	"extraordinarily",
	" ",
	" ",
	" ",
	"  ",
	"\n",
	"\n",
	"\n\n",
	"\r\n",
	"\t",
	"*",
	"**",
	"***",
	"_",
	"~~",
	"`",
	"``",
	"\\",
	"[",
	"](",
	")",
	"# ",
	"- ",
	"12. ",
	"> ",
	"---",
	"日本語",
	"e\xcc\x81",
	"🙂",
	"\033[2J",
	"\a",
	"\xc2\x9b",
	"```",
	"~~~",
	"\n| a | b |\n|-|-:|\n| ",
	"|",
};
enum { UNWRAPPED_PIECES = 4 }; /* the last ones start lines that are left to the terminal */

static uint64_t seed = 1;

static size_t random_below(size_t limit)
{
	seed = seed * 6364136223846793005U + 1442695040888963407U;
	return (size_t)(seed >> 33) % limit;
}

static void require(bool holds, const char *what, const struct buf *source)
{
	if (holds)
		return;
	printf("%s, for:\n%s\n", what, buf_text(source));
	exit(EXIT_FAILURE);
}

static size_t count_letters(struct span text)
{
	size_t count = 0;

	for (size_t i = 0; i < text.len; i++)
		count += isalpha((unsigned char)text.data[i]) != 0;
	return count;
}

static void check_rows(const struct page *page, bool wrapped, const struct buf *source)
{
	struct buf plain = { 0 };
	struct span line;

	glyph_add_unstyled(&plain, buf_span(&page->text));
	require(count_letters(buf_span(&plain)) == count_letters(buf_span(source)),
		"letters were lost", source);
	require(!strpbrk(buf_text(&plain), "\033\a\r") && !strstr(buf_text(&plain), "\xc2\x9b"),
		"a control character got through", source);
	for (struct span rest = buf_span(&plain); wrapped && span_next_line(&rest, &line);)
		require(glyph_measure(line) < (size_t)page->columns, "a row is too wide", source);
	buf_release(&plain);
}

static void check_one(void)
{
	bool wrapped = random_below(2);
	struct page whole = { .columns = 3 + (int)random_below(80), .color = random_below(4) };
	struct page cut = whole;
	struct markdown markdown = { 0 };
	struct buf source = { 0 };
	size_t given = 0;

	for (size_t count = random_below(PIECES_MAX); count; count--) {
		buf_add_text(&source, pieces[random_below(COUNT_OF(pieces) - UNWRAPPED_PIECES)]);
		if (!wrapped && !random_below(20))
			buf_add_text(&source,
				     pieces[COUNT_OF(pieces) - 1 - random_below(UNWRAPPED_PIECES)]);
		if (random_below(2)) {
			markdown_add(&markdown, &cut, span_from(buf_span(&source), given));
			given = source.len;
		}
	}
	markdown_add(&markdown, &cut, span_from(buf_span(&source), given));
	markdown_end(&markdown, &cut);
	markdown_add(&markdown, &whole, buf_span(&source));
	markdown_end(&markdown, &whole);

	require(span_equal(buf_span(&whole.text), buf_span(&cut.text)), "the cuts show", &source);
	wrapped = wrapped && !strstr(buf_text(&source), "```") && !strstr(buf_text(&source), "~~~");
	check_rows(&whole, wrapped, &source);
	buf_release(&whole.text);
	buf_release(&cut.text);
	buf_release(&source);
}

int main(void)
{
	for (int round = 0; round < ROUNDS; round++)
		check_one();
	return EXIT_SUCCESS;
}
