#include "term/footer.h"

#include <limits.h>

#include "base/platform.h"
#include "term/glyph.h"

/* In two steps, because some terminals copy the screen to the scrollback when it is erased from
 * its very first cell. */
#define ERASE_FROM_THIS_ROW "\r\033[C\033[J\r\033[K"

struct position {
	int row, column;
};

struct terminal_size footer_terminal_size(int fd)
{
	struct terminal_size size = { 0 };

	platform_terminal_size(fd, &size.columns, &size.rows);
	return size.columns && size.rows ? size : (struct terminal_size){ 80, 24 };
}

/* Where the cursor is after text. It is never cached, since a resize makes the terminal wrap the
 * rows anew. */
static struct position position_after(struct span text, int columns)
{
	struct position at = { 0 };

	while (text.len) {
		size_t style = glyph_style_len(text);

		if (style) {
			text = span_from(text, style);
			continue;
		}
		struct glyph glyph = glyph_next(&text);
		if (glyph.codepoint == '\n' || at.column + glyph.width > columns)
			at = (struct position){ at.row + 1, 0 };
		if (glyph.codepoint != '\n')
			at.column += glyph.width;
	}
	return at;
}

/* The last rows that fit on the screen: one that scrolled off the top could not be erased. */
static struct span last_rows(struct span rows, struct terminal_size size)
{
	int excess = position_after(rows, size.columns).row + 1 - size.rows;
	struct span line;

	while (excess > 0 && span_next_line(&rows, &line))
		excess -= position_after(line, size.columns).row + 1;
	return rows;
}

static void move(struct buf *out, int count, char direction)
{
	if (count > 0)
		buf_printf(out, "\033[%d%c", count, direction);
}

static struct position cursor_position(const struct footer *footer, int columns)
{
	return position_after((struct span){ footer->shown.data, footer->cursor }, columns);
}

/* Rows that fit are drawn with wrapping off. The terminal may have just been narrowed, and rows
 * that it wrapped would not be counted when they are erased. */
static void add_rows(struct buf *out, struct span rows, int columns)
{
	bool fit =
		rows.len && position_after(rows, columns).row == position_after(rows, INT_MAX).row;

	buf_add_text(out, fit ? "\033[?7l" : "");
	buf_add(out, rows);
	buf_add_text(out, fit ? "\033[?7h" : "");
}

void footer_draw(struct footer *footer, struct terminal_size size, struct span text,
		 struct span rows, size_t cursor, struct buf *out)
{
	struct span visible = last_rows(rows, size);
	size_t hidden = rows.len - visible.len;

	cursor = cursor > hidden ? cursor - hidden : 0;
	if (!text.len && cursor == footer->cursor && span_equal(visible, buf_span(&footer->shown)))
		return;
	if (footer->shown.len) {
		move(out, cursor_position(footer, size.columns).row, 'A');
		buf_add_text(out, ERASE_FROM_THIS_ROW);
	}
	buf_add(out, text);
	add_rows(out, visible, size.columns);
	buf_clear(&footer->shown);
	buf_add(&footer->shown, visible);
	footer->cursor = cursor;
	if (cursor == visible.len)
		return;
	struct position at = cursor_position(footer, size.columns);
	buf_add_char(out, '\r');
	move(out, position_after(visible, size.columns).row - at.row, 'A');
	move(out, at.column, 'C');
}

void footer_release(struct footer *footer)
{
	buf_release(&footer->shown);
	footer->cursor = 0;
}
