#include "prompt.h"

#include "base/utf8.h"
#include "term/glyph.h"

#define INDENT "  "

/* Of a huge paste, only this much on each side of the cursor is looked at. */
enum { NEIGHBOURHOOD = 16 * 1024 };

struct layout {
	struct buf rows;
	int columns, column, row;
};

/* Moves past a character. True if it begins a row. */
static bool advance(struct layout *layout, struct glyph glyph)
{
	bool breaks = glyph.codepoint == '\n' || layout->column + glyph.width >= layout->columns;

	if (breaks) {
		layout->column = (int)strlen(INDENT);
		layout->row++;
	}
	layout->column += glyph.codepoint == '\n' ? 0 : glyph.width;
	return breaks;
}

static void put(struct layout *layout, struct span text, const char *style)
{
	for (struct glyph glyph = { 0 }; text.len;) {
		glyph = glyph_after(glyph.codepoint, &text);
		if (advance(layout, glyph))
			buf_add_text(&layout->rows, "\n" INDENT);
		if (glyph.codepoint == '\n')
			continue;
		/* Each character by itself, as any row may be the first or last shown. */
		buf_add_text(&layout->rows, style ? style : "");
		utf8_add_codepoint(&layout->rows, glyph.codepoint == '\t' ? ' ' : glyph.codepoint);
		buf_add_text(&layout->rows, style ? "\033[0m" : "");
	}
}

/* Breaks between words, so that no choice of a question is cut in two. */
static void put_label(struct layout *layout, struct span label, const char *style)
{
	while (label.len) {
		const char *space = memchr(label.data, ' ', label.len);
		struct span word = { label.data,
				     space ? (size_t)(space + 1 - label.data) : label.len };
		struct layout after = *layout;

		for (struct span rest = word; rest.len;)
			advance(&after, glyph_next(&rest));
		if (after.row > layout->row && layout->column > (int)strlen(INDENT))
			put(layout, span_of("\n"), NULL);
		put(layout, word, style);
		label = span_from(label, word.len);
	}
}

static size_t offset_of_row(struct span rows, int row)
{
	struct span rest = rows;
	struct span line;

	while (row-- > 0)
		span_next_line(&rest, &line);
	return rows.len - rest.len;
}

size_t prompt_lay_out(const struct prompt *prompt, struct terminal_size size, struct buf *rows)
{
	struct span before = { prompt->text.data, prompt->cursor };
	struct layout layout = { .columns = size.columns };
	int height = size.rows / 2 + 1;

	put_label(&layout, prompt->label, prompt->label_style);
	put(&layout, utf8_tail(before, NEIGHBOURHOOD), NULL);
	size_t cursor = layout.rows.len;
	int first = layout.row < height ? 0 : layout.row + 1 - height;
	put(&layout, utf8_head(span_from(prompt->text, prompt->cursor), NEIGHBOURHOOD), NULL);

	struct span all = buf_span(&layout.rows);
	size_t start = offset_of_row(all, first);
	size_t end = layout.row < first + height ? all.len : offset_of_row(all, first + height) - 1;
	cursor += rows->len - start;
	buf_add(rows, (struct span){ all.data + start, end - start });
	buf_release(&layout.rows);
	return cursor;
}

bool prompt_step(struct span text, int columns, int rows, size_t *cursor)
{
	struct layout at = { .columns = columns, .column = (int)strlen(INDENT) }, from = at;
	bool found = false;

	for (struct span before = { text.data, *cursor }; before.len;)
		advance(&from, glyph_next(&before));
	for (struct span rest = text;; advance(&at, glyph_next(&rest))) {
		if (at.row == from.row + rows && (!found || at.column <= from.column)) {
			*cursor = text.len - rest.len;
			found = true;
		}
		if (!rest.len)
			return found;
	}
}
