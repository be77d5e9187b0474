#include "screen.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "proc/toolkit_command.h"
#include "json/scan.h"

static void follow_size(struct screen *screen)
{
	struct terminal_size size = footer_terminal_size(STDOUT_FILENO);

	if (size.columns != screen->size.columns)
		sink_add_json_new(
			&screen->renderer->input,
			json_pack("{s:s, s:i}", "type", "render_resize", "columns", size.columns));
	screen->size = size;
}

void screen_open(struct screen *screen, struct group *group)
{
	const char *no_color = getenv("NO_COLOR");
	struct list words = { 0 };
	struct buf error = { 0 };

	list_add(&words, "pi-render");
	list_add(&words, "--frames");
	*screen = (struct screen){
		.renderer = toolkit_command_start(&words, (struct spawn){ .group = group }, &error),
		.color = !no_color || !*no_color,
	};
	list_release(&words);
	if (!screen->renderer)
		die(EXIT_ERROR, "%s", buf_text(&error));
	follow_size(screen);
}

void screen_event(struct screen *screen, struct span record)
{
	sink_add_line(&screen->renderer->input, record);
}

bool screen_is_behind(const struct screen *screen)
{
	return sink_is_full(&screen->renderer->input);
}

void screen_note(struct screen *screen, enum note_kind kind, struct span text)
{
	static const char *const kinds[] = {
		[NOTE_INFO] = "info",
		[NOTE_ERROR] = "error",
		[NOTE_QUESTION] = "question",
		[NOTE_COMMAND] = "command",
	};

	sink_add_json_new(&screen->renderer->input,
			  json_pack("{s:s, s:s, s:o}", "type", "render_note", "kind", kinds[kind],
				    "text", json_text(text)));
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

static bool take_frames(struct screen *screen)
{
	enum record_status status;
	struct span frame;

	while ((status = job_next(screen->renderer, &frame)) == RECORD_READY) {
		scan_add_string(&screen->text, scan_member(frame, "text"));
		buf_clear(&screen->rows);
		scan_add_string(&screen->rows, scan_member(frame, "footer"));
	}
	return status != RECORD_END;
}

static void paint(struct screen *screen, struct span rows, size_t cursor)
{
	struct buf out = { 0 };

	footer_draw(&screen->footer, screen->size, buf_span(&screen->text), rows, cursor, &out);
	file_write_all(STDOUT_FILENO, buf_span(&out));
	buf_clear(&screen->text);
	buf_release(&out);
}

bool screen_draw(struct screen *screen, struct prompt prompt)
{
	bool alive = take_frames(screen);
	struct buf rows = { 0 };

	follow_size(screen);
	if (!screen->color)
		prompt.label_style = NULL;
	buf_printf(&rows, "%s\n", buf_text(&screen->rows));
	size_t cursor = prompt_lay_out(&prompt, screen->size, &rows);
	paint(screen, buf_span(&rows), cursor);
	buf_release(&rows);
	return alive;
}

void screen_withdraw(struct screen *screen)
{
	paint(screen, span_of(""), 0);
}

void screen_clear(struct screen *screen)
{
	screen_withdraw(screen);
	file_write_all(STDOUT_FILENO, span_of("\033[H\033[2J"));
}

bool screen_close(struct screen *screen, struct buf *error)
{
	sink_end(&screen->renderer->input);
	while (take_frames(screen))
		reactor_wait(NEVER);
	screen_withdraw(screen);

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
