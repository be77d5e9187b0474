#include "markup.h"

#include <ctype.h>

#include "base/utf8.h"
#include "page.h"

/* A hidden mark is a byte that UTF-8 never has: HIDDEN plus its place in `hideable`. */
static const char hideable[] = "*_~[\\<!";
enum { HIDDEN = 0xf8 };

bool markup_is_mark(char byte)
{
	return byte && strchr("*_~`[\\", byte);
}

/* Whether a run of `len` equal marks is only text, given the bytes around it. */
static bool is_text(char mark, size_t len, unsigned char before, unsigned char after)
{
	switch (mark) {
	case '*':
		return (len == 1 && isalnum(before) && isalnum(after)) ||
		       (before == '/' && (after == '.' || after == '/'));
	case '_':
		return len == 2 && before != '\\';
	case '~':
		return len == 1 && before != '\\';
	case '[':
		return isalnum(before);
	case '\\':
		return len > 1 || !(markup_is_mark((char)after) || after == '|');
	default:
		return true;
	}
}

static void hide_marks(struct buf *text, bool all)
{
	for (size_t at = 0, len; at < text->len; at += len) {
		char *run = text->data + at;
		const char *mark = *run ? strchr(hideable, *run) : NULL;

		len = mark ? strspn(run, (char[]){ *run, 0 }) : 1;
		if (mark && ((all && run[len] != '|') ||
			     is_text(*run, len, at ? (unsigned char)run[-1] : ' ',
				     (unsigned char)run[len])))
			memset(run, HIDDEN + (int)(mark - hideable), len);
	}
}

static bool is_row_of_dashes(struct span line)
{
	size_t len = strspn(line.data, "|-: \t\r");

	return len >= line.len && memchr(line.data, '|', line.len);
}

/* md4c 0.4 wants three dashes in each cell of the row below a table's head. */
static void add_with_wide_dashes(struct buf *out, const struct buf *source)
{
	struct span rest = buf_span(source), line;
	bool in_code = false;

	while (span_next_line(&rest, &line)) {
		struct span start = span_trim(line);
		bool widens = !in_code && is_row_of_dashes(line);

		in_code ^= span_starts_with(start, "```") || span_starts_with(start, "~~~");
		for (size_t i = 0; i < line.len; i++) {
			bool starts_cell = line.data[i] == '-' && (!i || line.data[i - 1] != '-');

			if (widens && starts_cell && strspn(line.data + i, "-") < 3)
				buf_add_text(out, "--");
			buf_add_char(out, line.data[i]);
		}
		buf_add_text(out, line.data[line.len] ? "\n" : "");
	}
}

static size_t count_letters(struct span text)
{
	size_t count = 0;

	for (size_t i = 0; i < text.len; i++)
		count += isalnum((unsigned char)text.data[i]) || text.data[i] & 0x80;
	return count;
}

/* The number of a list item and the language of a code block are no part of the text. */
static size_t count_letters_to_show(const struct buf *source)
{
	struct span rest = buf_span(source), line;
	size_t count = 0;

	while (span_next_line(&rest, &line)) {
		line = span_from(line, strspn(line.data, " \t>-*+.)0123456789"));
		if (!span_starts_with(line, "```") && !span_starts_with(line, "~~~"))
			count += count_letters(line);
	}
	return count;
}

static int on_text(MD_TEXTTYPE type, const char *data, MD_SIZE len, void *context)
{
	struct markup *markup = context;
	struct buf text = { 0 };

	for (const unsigned char *at = (const unsigned char *)data; len; len--, at++) {
		/* In a table, even a bar in a code span is escaped. */
		if (!(type == MD_TEXT_CODE && markup->in_table && len > 1 && !memcmp(at, "\\|", 2)))
			buf_add_char(&text, *at >= HIDDEN ? hideable[*at - HIDDEN] : (char)*at);
	}
	markup->letters += count_letters(buf_span(&text));
	markup->text(markup, buf_span(&text));
	buf_release(&text);
	return 0;
}

static void add_address(struct markup *markup, const MD_SPAN_A_DETAIL *link)
{
	markup->text(markup, span_of(" "));
	markup->style(markup, DIM, true);
	markup->text(markup, span_of("("));
	on_text(MD_TEXT_NORMAL, link->href.text, link->href.size, markup);
	markup->text(markup, span_of(link->title.size ? " " : ""));
	on_text(MD_TEXT_NORMAL, link->title.text, link->title.size, markup);
	markup->text(markup, span_of(")"));
	markup->style(markup, DIM, false);
}

static int on_span(MD_SPANTYPE type, const void *detail, struct markup *markup, bool opens)
{
	static const unsigned styles[MD_SPAN_U + 1] = {
		[MD_SPAN_EM] = ITALIC, [MD_SPAN_STRONG] = BOLD, [MD_SPAN_A] = UNDERLINE,
		[MD_SPAN_CODE] = CYAN, [MD_SPAN_DEL] = STRUCK,
	};

	if (markup->keeps_marks)
		markup->text(markup, span_of("`")); /* the one mark that can't be hidden */
	else
		markup->style(markup, styles[type], opens);
	if (type == MD_SPAN_A && !opens)
		add_address(markup, detail);
	return 0;
}

static int enter_span(MD_SPANTYPE type, void *detail, void *context)
{
	return on_span(type, detail, context, true);
}

static int leave_span(MD_SPANTYPE type, void *detail, void *context)
{
	return on_span(type, detail, context, false);
}

static int enter_block(MD_BLOCKTYPE type, void *detail, void *context)
{
	((struct markup *)context)->in_table |= type == MD_BLOCK_TABLE;
	((struct markup *)context)->block(context, type, detail, true);
	return 0;
}

static int leave_block(MD_BLOCKTYPE type, void *detail, void *context)
{
	((struct markup *)context)->in_table &= type != MD_BLOCK_TABLE;
	((struct markup *)context)->block(context, type, detail, false);
	return 0;
}

bool markup_parse(struct markup *markup, struct span text)
{
	static const MD_PARSER parser = {
		.flags = MD_FLAG_TABLES | MD_FLAG_STRIKETHROUGH,
		.enter_block = enter_block,
		.leave_block = leave_block,
		.enter_span = enter_span,
		.leave_span = leave_span,
		.text = on_text,
	};
	struct buf repaired = { 0 }, source = { 0 };

	utf8_add_repaired(&repaired, text);
	add_with_wide_dashes(&source, &repaired);
	buf_release(&repaired);
	size_t expected = markup->letters + count_letters_to_show(&source);
	hide_marks(&source, markup->keeps_marks);
	md_parse(buf_text(&source), (MD_SIZE)source.len, &parser, markup);
	buf_release(&source);
	return markup->letters >= expected;
}
