#include "page.h"

#include "base/utf8.h"

enum { TAB_WIDTH = 4, UNLIMITED_CLIP = 200 };

/* One for each bit of enum style. */
static const char *const style_codes[] = { "1", "2", "3", "4", "9", "31", "32", "33", "36" };

static void add_style(struct buf *out, unsigned style)
{
	buf_add_text(out, "\033[0");
	for (size_t bit = 0; bit < COUNT_OF(style_codes); bit++) {
		if (style & 1U << bit) {
			buf_add_char(out, ';');
			buf_add_text(out, style_codes[bit]);
		}
	}
	buf_add_char(out, 'm');
}

static void write_cells(struct page *page, size_t count)
{
	unsigned style = PLAIN;

	if (page->gap)
		buf_add_char(&page->text, '\n');
	page->gap = false;
	page->used = true;
	for (const struct cell *cell = page->row; cell < page->row + count; cell++) {
		if (page->color && cell->style != style) {
			style = cell->style;
			add_style(&page->text, style);
		}
		utf8_add_codepoint(&page->text, cell->codepoint);
	}
	if (style != PLAIN)
		add_style(&page->text, PLAIN);
}

static void finish_line(struct page *page)
{
	write_cells(page, page->count);
	buf_add_char(&page->text, '\n');
	page->count = page->width = page->hang = 0;
	page->unbroken = false;
}

/* The last column stays free: terminals disagree about what happens there, and about emoji. */
static size_t row_limit(const struct page *page)
{
	return page->columns > 2 ? (size_t)page->columns - 1 : 2;
}

static bool allows_break_after(struct cell cell)
{
	return cell.codepoint == ' ' || cell.width == 2;
}

/* Writes the row up to its last word, which starts the next, or all of it. */
static void break_row(struct page *page, bool keep_word)
{
	static const uint32_t bar = U'│';
	size_t word = page->count;

	while (keep_word && word > page->hang && !allows_break_after(page->row[word - 1]))
		word--;
	if (word == page->hang)
		word = page->count;
	size_t end = word;
	while (end > page->hang && page->row[end - 1].codepoint == ' ')
		end--;
	write_cells(page, end);
	buf_add_char(&page->text, '\n');

	for (size_t i = 0; i < page->hang; i++)
		if (page->row[i].codepoint != bar)
			page->row[i] = (struct cell){ ' ', PLAIN, 1 };
	memmove(page->row + page->hang, page->row + word,
		(page->count - word) * sizeof(struct cell));
	page->count -= word - page->hang;
	page->width = 0;
	for (size_t i = 0; i < page->count; i++)
		page->width += page->row[i].width;
}

static void put_cell(struct page *page, struct cell cell)
{
	bool is_space = cell.codepoint == ' ';

	if (page->count == PAGE_ROW_MAX) {
		page_flush(page);
		if (page->count)
			break_row(page, false);
	}
	while (page->columns && !page->unbroken && page->width + cell.width > row_limit(page)) {
		/* Spaces at the end of a row are dropped, and the next word breaks it. */
		if (is_space) {
			page->width += page->width <= row_limit(page);
			return;
		}
		break_row(page, page->width <= row_limit(page) && cell.width < 2);
	}
	page->row[page->count++] = cell;
	page->width += cell.width;
}

static void put_glyph(struct page *page, unsigned style, struct glyph glyph)
{
	struct cell cell = { glyph.codepoint, (uint16_t)style, (uint16_t)glyph.width };
	size_t repeat = 1;

	if (glyph.codepoint == '\t' && page->columns && !page->unbroken) {
		cell.codepoint = ' ';
		repeat = TAB_WIDTH - page->width % TAB_WIDTH;
	}
	while (repeat--)
		put_cell(page, cell);
}

static struct glyph take_glyph(struct page *page, struct span *text)
{
	struct glyph glyph = glyph_after(page->previous, text);

	page->previous = glyph.codepoint;
	return glyph;
}

void page_put(struct page *page, unsigned style, struct span text)
{
	while (text.len) {
		if (text.data[0] == '\r') {
			text = span_from(text, 1);
			continue;
		}
		struct glyph glyph = take_glyph(page, &text);
		if (glyph.codepoint == '\n')
			finish_line(page);
		else
			put_glyph(page, style, glyph);
	}
}

void page_printf(struct page *page, unsigned style, const char *format, ...)
{
	struct buf text = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	page_put(page, style, buf_span(&text));
	buf_release(&text);
}

static size_t clip_limit(const struct page *page)
{
	return page->columns ? row_limit(page) : UNLIMITED_CLIP;
}

void page_clip(struct page *page, unsigned style, struct span line, size_t reserve)
{
	size_t limit = clip_limit(page);

	for (size_t count = 0; line.len; count++) {
		struct glyph glyph = take_glyph(page, &line);
		size_t width = glyph.codepoint == '\t' ? TAB_WIDTH : (size_t)glyph.width;
		size_t ellipsis = line.len > 0;

		if (page->width + width + ellipsis + reserve > limit || count > PAGE_ROW_MAX / 2) {
			page_put(page, style, span_of("…"));
			return;
		}
		if (glyph.codepoint == '\n')
			glyph.codepoint = U'↵';
		put_glyph(page, style, glyph);
	}
}

void page_clip_start(struct page *page, unsigned style, struct span line, size_t reserve)
{
	size_t width = glyph_measure(line);

	if (page->width + width + reserve > clip_limit(page))
		page_put(page, style, span_of("…"));
	while (line.len && page->width + width + reserve > clip_limit(page))
		width -= (size_t)glyph_next(&line).width;
	page_clip(page, style, line, reserve);
}

void page_put_row(struct page *page, struct span row)
{
	write_cells(page, 0);
	buf_add(&page->text, row);
	buf_add_char(&page->text, '\n');
}

void page_hang(struct page *page)
{
	if (page->columns && page->count <= row_limit(page) / 2 && page->count < PAGE_ROW_MAX / 2 &&
	    page->count + 2 <= row_limit(page))
		page->hang = page->count;
}

void page_end_line(struct page *page)
{
	if (page->count || page->width)
		finish_line(page);
	page->unbroken = false;
}

void page_gap(struct page *page)
{
	page_end_line(page);
	page->gap = page->used;
}

void page_flush(struct page *page)
{
	if (page->columns || !page->count)
		return;
	write_cells(page, page->count);
	page->count = 0;
}

void page_fork(struct page *draft, const struct page *page)
{
	struct buf text = draft->text;

	*draft = *page;
	draft->text = text;
	buf_clear(&draft->text);
}
