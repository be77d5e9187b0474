#include "screen.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/utf8.h"
#include "proc/toolkit_command.h"
#include "term/glyph.h"
#include "json/scan.h"

#define SAVE_TITLE "\033[22;2t"
#define RESTORE_TITLE "\033[23;2t"

static void follow_size(struct screen *screen)
{
	struct terminal_size size = footer_terminal_size(STDOUT_FILENO);

	if (size.columns != screen->size.columns)
		sink_add_json_new(
			&screen->renderer->input,
			json_pack("{s:s, s:i}", "type", "render_resize", "columns", size.columns));
	screen->size = size;
}

void screen_open(struct screen *screen, struct group *group, bool hides_thinking)
{
	const char *no_color = getenv("NO_COLOR");
	struct list words = { 0 };
	struct buf error = { 0 };

	list_add_words(&words,
		       WORDS("pi-render", "--frames", hides_thinking ? "--no-thinking" : NULL));
	*screen = (struct screen){
		.renderer = toolkit_command_start(&words, (struct spawn){ .group = group }, &error),
		.color = !no_color || !*no_color,
	};
	list_release(&words);
	if (!screen->renderer)
		die(EXIT_ERROR, "%s", buf_text(&error));
	follow_size(screen);
}

static json_t *note_of(const char *kind, struct span text)
{
	return json_pack("{s:s, s:s, s:o}", "type", "render_note", "kind", kind, "text",
			 json_text(text));
}

struct buf *screen_error(struct screen *screen)
{
	if (screen->error.len)
		sink_add_json_new(&screen->renderer->input,
				  note_of("error", buf_span(&screen->error)));
	buf_release(&screen->error);
	return &screen->error;
}

void screen_event(struct screen *screen, struct span record)
{
	screen_error(screen);
	sink_add_line(&screen->renderer->input, record);
}

void screen_event_new(struct screen *screen, json_t *event)
{
	screen_error(screen);
	sink_add_json_new(&screen->renderer->input, event);
}

void screen_show_last(struct screen *screen)
{
	screen_event(screen, span_of("{\"type\":\"render_last\"}"));
}

bool screen_is_behind(const struct screen *screen)
{
	return sink_is_full(&screen->renderer->input);
}

void screen_note(struct screen *screen, enum note_kind kind, struct span text)
{
	static const char *const kinds[] = {
		[NOTE_INFO] = "info",       [NOTE_ERROR] = "error", [NOTE_QUESTION] = "question",
		[NOTE_COMMAND] = "command", [NOTE_DIFF] = "diff",
	};

	screen_event_new(screen, note_of(kinds[kind], text));
}

void screen_notef(struct screen *screen, enum note_kind kind, const char *format, ...)
{
	struct buf text = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	screen_note(screen, kind, buf_span(&text));
	buf_release(&text);
}

bool screen_collect(struct screen *screen)
{
	enum record_status status;
	struct span frame;

	while ((status = job_next(screen->renderer, &frame)) == RECORD_READY) {
		screen->is_caught_up |= scan_member(frame, "paused").data != NULL;
		scan_add_string(&screen->text, scan_member(frame, "text"));
		screen->is_moving = scan_member(frame, "moving").data;
		buf_clear(&screen->rows);
		scan_add_string(&screen->rows, scan_member(frame, "footer"));
	}
	return status != RECORD_END;
}

void screen_catch_up(struct screen *screen)
{
	screen->is_caught_up = false;
	screen_event(screen, span_of("{\"type\":\"render_pause\"}\n{\"type\":\"render_resume\"}"));
	while (screen_collect(screen) && !screen->is_caught_up)
		reactor_wait(NEVER);
}

/* Rows break between the parts of a line, and a part that is too long loses its end. */
static void add_status(const struct screen *screen, struct span line, struct buf *rows)
{
	size_t room = screen->size.columns > 1 ? (size_t)screen->size.columns - 1 : 1;
	struct buf text = { 0 };

	utf8_add_printable(&text, line);
	for (const char *rest = buf_text(&text); *rest;) {
		struct span row = { rest, 0 };

		for (const char *end = rest; *end;) {
			end = strstr(end + 1, SEPARATOR) ? strstr(end + 1, SEPARATOR)
							 : strchr(end, 0);
			if (!row.len ||
			    glyph_measure((struct span){ rest, (size_t)(end - rest) }) <= room)
				row.len = (size_t)(end - rest);
		}
		rest += row.len + (rest[row.len] ? strlen(SEPARATOR) : 0);
		while (glyph_measure(row) > room)
			row = utf8_head(row, row.len - 1);
		buf_printf(rows, screen->color ? "\n\033[2m%.*s\033[0m" : "\n%.*s", (int)row.len,
			   row.data);
	}
	buf_release(&text);
}

static void paint(struct screen *screen, struct span rows, size_t cursor)
{
	struct buf out = { 0 };
	bool hides_cursor = rows.len && !cursor;

	if (hides_cursor != screen->hides_cursor)
		buf_add_text(&out, hides_cursor ? "\033[?25l" : "\033[?25h");
	screen->hides_cursor = hides_cursor;
	footer_draw(&screen->footer, screen->size, buf_span(&screen->text), rows, cursor, &out);
	file_write_all(STDOUT_FILENO, buf_span(&out));
	buf_clear(&screen->text);
	buf_release(&out);
}

bool screen_draw(struct screen *screen, struct prompt prompt, struct span status)
{
	bool alive = screen_collect(screen);
	struct buf rows = { 0 };

	screen_error(screen);
	follow_size(screen);
	if (!screen->color)
		prompt.label_style = NULL;
	buf_printf(&rows, "%s\n", prompt.hides_calls ? "" : buf_text(&screen->rows));
	size_t cursor = prompt_lay_out(&prompt, screen->size, &rows);
	/* Only from its top can a footer be erased whatever a resize has done to its rows. So while
	 * it moves and nothing is typed, the cursor waits there, and a picture stands in for it. */
	if (screen->is_moving && !prompt.text.len) {
		buf_add_text(&rows, screen->color ? "\033[7m \033[0m" : "");
		cursor = 0;
	}
	for (struct span line; span_next_line(&status, &line);)
		add_status(screen, line, &rows);
	paint(screen, buf_span(&rows), cursor);
	buf_release(&rows);
	return alive;
}

void screen_set_title(struct screen *screen, struct span title, bool rings)
{
	struct buf out = { 0 };

	if (span_equal(title, buf_span(&screen->title)))
		return;
	buf_printf(&out, "%s\033]2;", screen->title.len ? "" : SAVE_TITLE);
	utf8_add_printable(&out, title);
	buf_printf(&out, "\033\\%s", rings ? "\a" : "");
	file_write_all(STDOUT_FILENO, buf_span(&out));
	buf_clear(&screen->title);
	buf_add(&screen->title, title);
	buf_release(&out);
}

void screen_withdraw(struct screen *screen)
{
	paint(screen, span_of(""), 0);
}

void screen_clear(struct screen *screen)
{
	screen_catch_up(screen);
	screen_withdraw(screen);
	file_write_all(STDOUT_FILENO, span_of("\033[H\033[2J"));
}

bool screen_close(struct screen *screen, struct buf *error)
{
	screen_error(screen);
	sink_end(&screen->renderer->input);
	while (screen_collect(screen))
		reactor_wait(NEVER);
	screen_withdraw(screen);
	if (screen->title.len)
		file_write_all(STDOUT_FILENO, span_of(RESTORE_TITLE));
	buf_release(&screen->title);

	bool ok = !screen->renderer->exit_code;
	if (!ok) {
		buf_add_text(error, "pi-render ");
		job_describe_end(screen->renderer, error);
	}
	job_free(screen->renderer);
	footer_release(&screen->footer);
	buf_release(&screen->text);
	buf_release(&screen->rows);
	return ok;
}
