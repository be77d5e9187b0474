/* pi-render: events in, readable text out. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/options.h"
#include "base/output.h"
#include "dispatch.h"
#include "extract.h"
#include "html.h"
#include "proc/group.h"
#include "proc/sink.h"
#include "proc/source.h"
#include "session/path.h"
#include "term/footer.h"
#include "json/scan.h"

enum { COLUMNS_MAX = 1000, CONTROL_RECORD_MAX = 64 };

struct options {
	bool no_thinking, print, last, summary, html, frames;
	const char *session, *color, *output;
	long back, width, ack_fd;
};

#define AT(field) offsetof(struct options, field)

static const struct option option_table[] = {
	{ "session", 's', OPTION_TEXT, AT(session), "NAME|FILE", "show this stored session" },
	{ "print", 'p', OPTION_FLAG, AT(print), NULL, "print the final answer and nothing else" },
	{ "last", 0, OPTION_FLAG, AT(last), NULL, "print the last tool result and nothing else" },
	{ "back", 0, OPTION_COUNT, AT(back), "N", "with --last: the Nth result from the end" },
	{ "summary", 0, OPTION_FLAG, AT(summary), NULL, "print the last summary and nothing else" },
	{ "html", 0, OPTION_FLAG, AT(html), NULL, "print one web page that needs nothing else" },
	{ "output", 'o', OPTION_TEXT, AT(output), "FILE", "put that page in this file" },
	{ "color", 0, OPTION_CHOICE, AT(color), "auto|always|never", "when to use colour" },
	{ "width", 'w', OPTION_COUNT, AT(width), "COLUMNS", "wrap here (default: the terminal's)" },
	{ "no-thinking", 0, OPTION_FLAG, AT(no_thinking), NULL, "leave out the model's thinking" },
	{ "frames", 0, OPTION_FLAG, AT(frames), NULL, "print records for a front end to draw" },
	{ "ack-fd", 0, OPTION_COUNT, AT(ack_fd), "FD", "answer each render_pause here" },
	{ 0 },
};

/* Standard output gets the view in the form that suits what is there. */
enum display_kind {
	DISPLAY_STREAM,   /* text that is never taken back */
	DISPLAY_TERMINAL, /* the same, above a footer */
	DISPLAY_FRAMES,   /* text and footer as records, for a program that owns the terminal */
};

struct display {
	enum display_kind kind;
	int fixed_columns;      /* 0: the terminal's, if there is one */
	bool paused, suspended; /* either hides the footer */
	struct sink out;
	struct footer footer;
	struct page draft;
};

struct renderer {
	struct options options;
	struct dispatch dispatch;
	struct display display;
	struct extract extract;
	int status;
	int64_t give_up_ms;
};

/* Gives the view the terminal's present width. */
static void display_fit(const struct display *display, struct view *view)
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

/* Writes what is new in the view, and returns when that should be done again. */
static int64_t display_update(struct display *display, struct view *view)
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

/* Erases the footer from the terminal at once, without running the reactor. */
static void display_withdraw(struct display *display)
{
	if (display->kind == DISPLAY_TERMINAL)
		footer_draw(&display->footer, footer_terminal_size(STDOUT_FILENO), span_of(""),
			    span_of(""), 0, &display->out.pending);
	sink_flush(&display->out);
}

static int columns_within_limit(int64_t columns)
{
	return columns < 0 ? 0 : columns > COLUMNS_MAX ? COLUMNS_MAX : (int)columns;
}

/* These options print a part of the conversation at its end, and nothing as it comes. */
static int count_extracts(const struct options *options)
{
	return options->print + options->last + options->summary + options->html;
}

static const char *wanted_role(const struct options *options)
{
	if (options->html)
		return NULL;
	return options->last ? "toolResult" : options->summary ? "compactionSummary" : "assistant";
}

static void choose_display(struct renderer *renderer)
{
	const struct options *options = &renderer->options;
	const char *term = getenv("TERM");
	const char *no_color = getenv("NO_COLOR");
	struct display *display = &renderer->display;
	struct view *view = &renderer->dispatch.view;
	bool is_extract = count_extracts(options);

	if (is_extract)
		display->kind = DISPLAY_STREAM;
	else if (options->frames)
		display->kind = DISPLAY_FRAMES;
	else if (isatty(STDOUT_FILENO) && !(term && !strcmp(term, "dumb")))
		display->kind = DISPLAY_TERMINAL;
	display->fixed_columns = is_extract ? 0 : columns_within_limit(options->width);
	view->hides_thinking = options->no_thinking;
	view->has_footer = display->kind != DISPLAY_STREAM;
	view->page.color = strcmp(options->color, "auto") != 0
				   ? !strcmp(options->color, "always")
				   : view->has_footer && !(no_color && *no_color);
	sink_open_stdout(&display->out);
	display->out.escapes = false; /* the page has done that, and the colours are our own */
}

/* Acts on a control record from the program that feeds us. False for any other record. */
static bool take_control_record(struct renderer *renderer, struct span record)
{
	struct display *display = &renderer->display;
	struct span type = record.len > CONTROL_RECORD_MAX ? NO_SPAN : scan_member(record, "type");

	if (scan_string_is(type, "render_pause")) {
		if (display->kind != DISPLAY_FRAMES)
			page_end_line(&renderer->dispatch.view.page);
		display->paused = true;
		display_update(display, &renderer->dispatch.view);
		if (renderer->options.ack_fd >= 0)
			file_write_all((int)renderer->options.ack_fd, span_of("{}\n"));
	} else if (scan_string_is(type, "render_resume")) {
		display->paused = false;
	} else if (scan_string_is(type, "render_resize")) {
		display->fixed_columns =
			columns_within_limit(scan_integer(scan_member(record, "columns"), 0));
		display_fit(display, &renderer->dispatch.view);
	} else {
		return false;
	}
	return true;
}

/* A crash can tear a line of a session, which then goes on. That is only worth a warning. */
static void render(struct renderer *renderer, int fd, const char *name, bool is_session)
{
	struct display *display = &renderer->display;
	enum record_status status;
	struct source input;
	struct span record;

	display_fit(display, &renderer->dispatch.view);
	source_open(&input, fd);
	while (!display->out.error && (status = source_next(&input, &record)) != RECORD_END) {
		if (status == RECORD_READY && take_control_record(renderer, record))
			continue;
		if (status == RECORD_READY && count_extracts(&renderer->options)) {
			extract_take(&renderer->extract, record);
		} else if (status == RECORD_READY) {
			dispatch_record(&renderer->dispatch, record);
		} else if (status == RECORD_BAD) {
			display_update(display, &renderer->dispatch.view);
			display_withdraw(display);
			complain("%s, %s", name, input.reader.error);
			if (!is_session && !renderer->extract.stored.entry_count)
				renderer->status = EXIT_ERROR;
		} else if (clock_monotonic_ms() < renderer->give_up_ms) {
			int64_t due = display_update(display, &renderer->dispatch.view);
			if (!display->out.error)
				reactor_wait(clock_earlier(due, renderer->give_up_ms));
			display_fit(display, &renderer->dispatch.view);
		} else {
			break;
		}
	}
	extract_end_input(&renderer->extract);
	source_close(&input);
}

static void render_file(struct renderer *renderer, const char *path, bool is_session)
{
	int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) : STDIN_FILENO;

	/* Reading zero bytes fails on a directory. */
	if (fd < 0 || (fd != STDIN_FILENO && read(fd, &(char){ 0 }, 0) < 0))
		die(EXIT_ERROR, "cannot read %s: %s", path, strerror(errno));
	render(renderer, fd, fd == STDIN_FILENO ? "standard input" : path, is_session);
}

static void render_session(struct renderer *renderer, const char *name)
{
	struct buf error = { 0 };
	char *path = session_path_of(name, &error);

	if (!path)
		die(EXIT_USAGE, "%s", error.data);
	render_file(renderer, path, true);
	free(path);
}

/* Ctrl-C also reaches the program that feeds us, whose last events are worth waiting for. */
static void on_signal(int signal_number, void *context)
{
	struct renderer *renderer = context;
	bool patient = signal_number == SIGINT && renderer->give_up_ms == NEVER &&
		       lseek(STDIN_FILENO, 0, SEEK_CUR) < 0 && !isatty(STDIN_FILENO);

	renderer->status = EXIT_SIGNAL_BASE + signal_number;
	renderer->give_up_ms = patient ? clock_monotonic_ms() + GROUP_GRACE_MS + SPINNER_MS : 0;
}

/* Erases the footer, where the shell is about to write. Under pi-loop (--ack-fd) we are outside
 * the shell's job and do not stop, as the stop could come after the signal to continue. */
static void on_suspend(int signal_number, void *context)
{
	struct renderer *renderer = context;

	renderer->display.suspended = signal_number == SIGTSTP;
	if (!renderer->display.suspended)
		return;
	display_withdraw(&renderer->display);
	if (renderer->options.ack_fd < 0)
		raise(SIGSTOP);
}

/* Replaces only a web page, so that a mistyped name costs no session or source file. */
static void save_page(const char *path, struct buf *page)
{
	const char *suffix = strrchr(path, '.');
	bool replaces = suffix && is_one_of(suffix, ".html|.htm");
	int fd = open(path, O_WRONLY | O_CREAT | (replaces ? O_TRUNC : O_EXCL), 0666);

	if (fd < 0 || file_write_all(fd, buf_span(page)) < 0 || close(fd) < 0)
		die(EXIT_ERROR, "cannot write %s: %s", path,
		    errno == EEXIST ? "it exists, and only a .html file is replaced"
				    : strerror(errno));
	buf_clear(page);
}

static int finish(struct renderer *renderer)
{
	const struct options *options = &renderer->options;
	struct display *display = &renderer->display;
	struct view *view = &renderer->dispatch.view;

	json_array_clear(view->jobs);
	dispatch_close(&renderer->dispatch);
	if (options->html)
		html_write(renderer->extract.kept, options->no_thinking, &view->page.text);
	else
		extract_print(&renderer->extract, isatty(STDOUT_FILENO), &view->page);
	if (options->output)
		save_page(options->output, &view->page.text);
	display_update(display, view);
	int error = display->out.error;
	sink_close(&display->out);
	footer_release(&display->footer);
	buf_release(&display->draft.text);
	dispatch_release(&renderer->dispatch);
	json_decref(renderer->extract.kept);
	output_check(error);
	return error ? EXIT_SIGNAL_BASE + SIGPIPE : renderer->status;
}

int main(int argc, char **argv)
{
	static struct renderer renderer = { .options = { .color = "auto", .back = 1, .ack_fd = -1 },
					    .give_up_ms = NEVER };
	const struct option_set sets[] = { { NULL, option_table, &renderer.options, NULL }, { 0 } };
	const struct command_line line = {
		"[options] [FILE...]",
		"Show an agent's events, or a stored session, as readable text.", sets
	};

	program_start("pi-render", argv[0]);
	struct list files = options_parse(&line, argc, argv);
	if (count_extracts(&renderer.options) > 1)
		die(EXIT_USAGE, "give only one of --print, --last and --html, or --summary");
	if (renderer.options.back != 1 && (!renderer.options.last || !renderer.options.back))
		die(EXIT_USAGE, "--back goes with --last, and counts from 1");
	if (renderer.options.output && !renderer.options.html)
		die(EXIT_USAGE, "--output goes with --html");
	renderer.extract = (struct extract){ wanted_role(&renderer.options),
					     (size_t)renderer.options.back, .kept = json_array() };
	if (!files.count && !renderer.options.session) {
		if (isatty(STDIN_FILENO))
			die(EXIT_USAGE, "nothing to show; name a session with -s, or pipe events "
					"in, as in 'pi-ctl watch | pi-render'");
		list_add(&files, "-");
	}
	signal(SIGTTOU, SIG_IGN);
	reactor_catch(SIGINT, on_signal, &renderer);
	reactor_catch(SIGTERM, on_signal, &renderer);
	choose_display(&renderer);
	if (renderer.display.kind == DISPLAY_TERMINAL) {
		reactor_catch(SIGTSTP, on_suspend, &renderer);
		reactor_catch(SIGCONT, on_suspend, &renderer);
	}
	if (renderer.options.session)
		render_session(&renderer, renderer.options.session);
	for (size_t i = 0; i < files.count; i++)
		render_file(&renderer, files.items[i], false);
	list_release(&files);
	return finish(&renderer);
}
