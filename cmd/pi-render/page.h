/* Styled text, laid out in rows. Everything shown passes through here, and is made harmless. */
#ifndef PI_RENDER_PAGE_H
#define PI_RENDER_PAGE_H

#include "term/glyph.h"

enum style {
	PLAIN = 0,
	BOLD = 1 << 0,
	DIM = 1 << 1,
	ITALIC = 1 << 2,
	UNDERLINE = 1 << 3,
	STRUCK = 1 << 4,
	RED = 1 << 5,
	GREEN = 1 << 6,
	YELLOW = 1 << 7,
	CYAN = 1 << 8,
};

#define PAGE_BAR "│"

enum { PAGE_ROW_MAX = 1024 };

struct cell {
	uint32_t codepoint;
	uint16_t style, width;
};

/* Starts as { 0 }, but for the first two fields. */
struct page {
	int columns; /* 0: lines are never broken */
	bool color;
	struct buf text; /* the finished rows, for the owner to take */

	struct cell row[PAGE_ROW_MAX];
	size_t count;
	uint32_t previous; /* the last character added */
	size_t width;      /* of the row, counting cells that page_flush() has written */
	size_t hang;       /* cells that are indentation on the next rows of this line */
	bool unbroken;     /* this line is left to the terminal to wrap */
	bool used;         /* a row has been written */
	bool gap;          /* an empty row goes before the next one */
};

/* Adds any bytes, breaking rows between words. */
void page_put(struct page *page, unsigned style, struct span text);
void page_printf(struct page *page, unsigned style, const char *format, ...) PRINTF_LIKE(3);
/* Adds what fits in this row of one line, leaving `reserve` columns, and … if that is not all. */
void page_clip(struct page *page, unsigned style, struct span line, size_t reserve);
/* The same, but cuts the start of the line, as suits a path. */
void page_clip_start(struct page *page, unsigned style, struct span line, size_t reserve);
/* Adds a whole row that other pages have laid out. */
void page_put_row(struct page *page, struct span row);
/* Indents the rest of this line's rows to here. Bars are repeated. */
void page_hang(struct page *page);
/* Ends the line, if one was begun. */
void page_end_line(struct page *page);
/* Ends the line, and puts one empty row before whatever comes next. */
void page_gap(struct page *page);
/* Where lines are never broken, moves the unfinished one to `text` too. */
void page_flush(struct page *page);
/* Copies the unfinished row to *draft, and empties draft->text. */
void page_fork(struct page *draft, const struct page *page);

#endif
