#include "display.h"

#include <unistd.h>

void display_fit(const struct display *display, struct view *view)
{
	view->page.columns = display->fixed_columns;
	if (display->kind == DISPLAY_TERMINAL && !display->fixed_columns)
		view->page.columns = footer_terminal_size(STDOUT_FILENO).columns;
}

/* Code keeps its tabs, but in the footer they would make the width of a row unknown. */
static void replace_tabs(struct buf *rows)
{
	for (size_t i = 0; i < rows->len; i++)
		if (rows->data[i] == '\t')
			rows->data[i] = ' ';
}

static void write_frame(struct display *display, struct span text, struct span rows, bool moving)
{
	struct buf *shown = &display->footer.shown;

	if (!display->paused && !text.len && span_equal(rows, buf_span(shown)))
		return;
	sink_add_json_new(&display->out,
			  json_pack("{s:o, s:o, s:o*, s:o*}", "text", json_text(text), "footer",
				    json_text(rows), "moving", moving ? json_true() : NULL,
				    "paused", display->paused ? json_true() : NULL));
	buf_clear(shown);
	buf_add(shown, rows);
}

int64_t display_update(struct display *display, struct view *view)
{
	int64_t now = clock_monotonic_ms();
	struct buf *rows = &display->draft.text;
	bool moving = false;

	buf_clear(rows);
	if (display->kind == DISPLAY_STREAM)
		page_flush(&view->page);
	else if (!display->paused && !display->suspended)
		moving = view_footer(view, &display->draft, now);
	replace_tabs(rows);

	struct span text = buf_span(&view->page.text);
	if (display->kind == DISPLAY_FRAMES)
		write_frame(display, text, buf_span(rows), moving);
	else if (display->kind == DISPLAY_STREAM)
		buf_add(&display->out.pending, text);
	else
		/* The cursor rests at the top of the footer. What another program writes to the
		 * terminal then covers the footer, instead of being erased in its place. */
		footer_draw(&display->footer, footer_terminal_size(STDOUT_FILENO), text,
			    buf_span(rows), 0, &display->out.pending);
	buf_clear(&view->page.text);
	sink_drain(&display->out);
	return moving ? now - now % SPINNER_MS + SPINNER_MS : NEVER;
}

void display_withdraw(struct display *display)
{
	if (display->kind == DISPLAY_TERMINAL)
		footer_draw(&display->footer, footer_terminal_size(STDOUT_FILENO), span_of(""),
			    span_of(""), 0, &display->out.pending);
	sink_flush(&display->out);
}

void display_release(struct display *display)
{
	sink_close(&display->out);
	footer_release(&display->footer);
	buf_release(&display->draft.text);
}
