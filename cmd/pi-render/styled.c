#include "styled.h"

#include <ctype.h>

#include "markup.h"

enum { COLUMNS_MAX = 32, COLUMN_WIDTH_MIN = 4, GUTTER = 3, STYLE_BITS = 9 };

struct writer {
	struct markup markup; /* first, so that a callback can find the rest */
	struct page *page;
	unsigned style;
	int depth[STYLE_BITS]; /* how many spans of each style are open */
	size_t to_skip;
};

struct table {
	struct writer writer; /* writes to `cell` */
	struct page cell;
	struct page *page; /* NULL while the columns are being measured */
	struct column {
		size_t width;
		MD_ALIGN align;
		struct buf rows; /* of its cell in the current row */
	} columns[COLUMNS_MAX];
	size_t count, next;
	bool is_broken;
};

static void on_style(struct markup *markup, unsigned style, bool opens)
{
	for (size_t bit = 0; bit < STYLE_BITS; bit++)
		if (style == 1U << bit)
			((struct writer *)markup)->depth[bit] += opens ? 1 : -1;
}

static void on_text(struct markup *markup, struct span text)
{
	struct writer *writer = (struct writer *)markup;
	size_t skipped = writer->to_skip < text.len ? writer->to_skip : text.len;
	unsigned style = writer->style;

	for (size_t bit = 0; bit < STYLE_BITS; bit++)
		style |= (unsigned)(writer->depth[bit] > 0) << bit;
	writer->to_skip -= skipped;
	page_put(writer->page, style, span_from(text, skipped));
}

static void ignore_block(struct markup *markup, MD_BLOCKTYPE type, const void *detail, bool opens)
{
	(void)markup, (void)type, (void)detail, (void)opens;
}

static void close_mark(struct buf *text, const char *mark)
{
	size_t count = 0;

	for (const char *at = text->data; (at = strstr(at, mark)); at += strlen(mark))
		count++;
	if (count % 2)
		buf_add_text(text, mark);
}

void styled_put_line(struct page *page, unsigned style, char previous, struct span line,
		     bool unfinished)
{
	struct writer writer = {
		.markup = { .block = ignore_block, .style = on_style, .text = on_text },
		.page = page,
		.style = style,
		.to_skip = strlen("x ")
	};
	struct buf source = { 0 };
	size_t len = line.len;

	/* The parser gets a letter first, so that it takes no mark for the start of a block, and
	 * then what tells whether the first mark is inside a word. Neither is shown. */
	buf_printf(&source, "x%c",
		   isalnum((unsigned char)previous) || previous == '/' ? previous : ' ');
	while (len && line.data[len - 1] == ' ')
		len--;
	for (size_t i = 0; i < len; i++)
		if (line.data[i] != '\r')
			buf_add_char(&source, line.data[i]);
	if (unfinished) {
		close_mark(&source, "`");
		close_mark(&source, "**");
	}
	markup_parse(&writer.markup, buf_span(&source));
	page_put(page, style, span_from(line, len));
	buf_release(&source);
}

static size_t width_of(struct span styled)
{
	struct buf plain = { 0 };

	glyph_add_unstyled(&plain, styled);
	size_t width = glyph_measure(buf_span(&plain));
	buf_release(&plain);
	return width;
}

/* Adds the first of the column's rows, and takes it off. */
static void add_padded(struct buf *out, struct column *column, bool is_last)
{
	struct span rest = buf_span(&column->rows), row = span_of("");

	span_next_line(&rest, &row);
	size_t width = width_of(row);
	int spare = width < column->width ? (int)(column->width - width) : 0;
	int left = column->align == MD_ALIGN_RIGHT    ? spare
		   : column->align == MD_ALIGN_CENTER ? spare / 2
						      : 0;
	buf_printf(out, "%*s%.*s%*s", left, "", (int)row.len, row.data, is_last ? 0 : spare - left,
		   "");
	buf_drop_front(&column->rows, column->rows.len - rest.len);
}

static void put_row(struct table *table)
{
	const char *bar = table->page->color ? " \033[0;2m" PAGE_BAR "\033[0m " : " " PAGE_BAR " ";
	struct buf row = { 0 };

	for (bool more = true; more; buf_clear(&row)) {
		more = false;
		for (size_t i = 0; i < table->count; i++) {
			buf_add_text(&row, i ? bar : "");
			add_padded(&row, &table->columns[i], i + 1 == table->count);
			more |= table->columns[i].rows.len > 0;
		}
		while (row.len && row.data[row.len - 1] == ' ')
			buf_set_len(&row, row.len - 1);
		page_put_row(table->page, buf_span(&row));
	}
	buf_release(&row);
}

static void put_rule(const struct table *table)
{
	for (size_t i = 0; i < table->count; i++) {
		page_put(table->page, DIM, span_of(i ? "─┼─" : ""));
		for (size_t count = table->columns[i].width; count; count--)
			page_put(table->page, DIM, span_of("─"));
	}
	page_end_line(table->page);
}

static void on_cell(struct table *table, const MD_BLOCK_TD_DETAIL *detail, bool opens)
{
	struct column *column = &table->columns[table->next];
	struct page *cell = &table->cell;

	if (opens) {
		column->align = detail->align;
		cell->columns = table->page ? (int)column->width + 1 : PAGE_ROW_MAX / 2;
		return;
	}
	page_end_line(cell);
	if (table->page)
		buf_add(&column->rows, buf_span(&cell->text));
	else if (width_of(span_trim(buf_span(&cell->text))) > column->width)
		column->width = width_of(span_trim(buf_span(&cell->text)));
	buf_clear(&cell->text);
	table->next++;
}

static void on_table_block(struct markup *markup, MD_BLOCKTYPE type, const void *detail, bool opens)
{
	struct table *table = (struct table *)markup;

	if (type == MD_BLOCK_TH || type == MD_BLOCK_TD) {
		table->is_broken |= table->next == COLUMNS_MAX;
		if (!table->is_broken)
			on_cell(table, detail, opens);
	} else if (type == MD_BLOCK_TR && !opens) {
		table->count = table->next;
		table->next = 0;
		if (table->page)
			put_row(table);
	} else if (type == MD_BLOCK_THEAD) {
		on_style(markup, BOLD, opens);
		if (table->page && !opens)
			put_rule(table);
	} else {
		table->is_broken |= type != MD_BLOCK_DOC && type < MD_BLOCK_TABLE;
	}
}

/* Takes from the widest column until the table fits. */
static bool fit(struct table *table, size_t room)
{
	for (;;) {
		struct column *widest = table->columns;
		size_t width = 0;

		for (size_t i = 0; i < table->count; i++) {
			width += table->columns[i].width + (i ? GUTTER : 0);
			if (table->columns[i].width > widest->width)
				widest = &table->columns[i];
		}
		if (width <= room || widest->width <= COLUMN_WIDTH_MIN)
			return width <= room;
		widest->width--;
	}
}

bool styled_put_table(struct page *page, unsigned style, struct span lines)
{
	struct table table = { .writer = { .markup = { .block = on_table_block,
						       .style = on_style,
						       .text = on_text,
						       .keeps_marks = !page->color },
					   .page = &table.cell,
					   .style = style },
			       .cell.color = page->color };

	/* Parsed twice: to measure the columns, and then to put them. */
	bool fits = markup_parse(&table.writer.markup, lines) && !table.is_broken && table.count &&
		    fit(&table, page->columns ? (size_t)page->columns - 1 : SIZE_MAX);
	table.page = page;
	if (fits)
		markup_parse(&table.writer.markup, lines);
	for (size_t i = 0; i < table.count; i++)
		buf_release(&table.columns[i].rows);
	buf_release(&table.cell.text);
	return fits;
}
