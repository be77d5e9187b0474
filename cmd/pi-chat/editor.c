#include "editor.h"

#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>

#include "base/file.h"
#include "base/program.h"
#include "base/utf8.h"
#include "history.h"
#include "keys.h"
#include "paste.h"
#include "proc/reactor.h"
#include "prompt.h"

#define PASTE_START "\033[200~"
#define PASTE_END "\033[201~"

enum { READ_SIZE = 4096 };

/* The keys that end editor_edit(), and those that we bind. Any other that starts with ESC [ is
 * dropped, as libedit would insert the end of it. */
static const struct key {
	const char *bytes;
	enum editor_result result;
	const char *function;
} keys[] = {
	{ KEY_ESCAPE, EDITOR_ESCAPED, NULL },
	{ "\003", EDITOR_INTERRUPTED, NULL },
	{ "\032", EDITOR_SUSPENDED, NULL },
	{ "\014", EDITOR_CLEARED, NULL },
	{ "\007", EDITOR_OUTSIDE, NULL },
	{ "\017", EDITOR_EXPANDED, NULL },
	{ "\t", EDITOR_COMPLETING, NULL },
	{ "\033[1;3A", EDITOR_UNQUEUED, NULL },
	{ KEY_SHIFT_TAB, EDITOR_STEPPED, NULL },
	{ KEY_NEW_LINE, .function = "pi-new-line" },
	{ "\033\n", .function = "pi-new-line" },
	{ "\n", .function = "pi-new-line" },
	{ PASTE_START, .function = "pi-paste" },
	{ "\033[A", .function = "pi-step" },
	{ "\033[B", .function = "pi-step" },
	{ "\033[C", .function = "ed-next-char" },
	{ "\033[D", .function = "ed-prev-char" },
	{ "\033[H", .function = "ed-move-to-beg" },
	{ "\033[F", .function = "ed-move-to-end" },
	{ "\033[1~", .function = "ed-move-to-beg" },
	{ "\033[4~", .function = "ed-move-to-end" },
	{ "\033[7~", .function = "ed-move-to-beg" },
	{ "\033[8~", .function = "ed-move-to-end" },
	{ "\033[3~", .function = "ed-delete-next-char" },
	{ "\033[1;3C", .function = "em-next-word" },
	{ "\033[1;3D", .function = "ed-prev-word" },
	{ "\033[1;5C", .function = "em-next-word" },
	{ "\033[1;5D", .function = "ed-prev-word" },
	{ 0 },
};

static struct {
	EditLine *line;
	HistoryW *history;
	FILE *nowhere;
	struct termios found;
	bool (*wait)(void *context);
	void *context;

	struct watch keyboard;
	struct buf bytes;
	size_t bytes_taken;
	int64_t last_read_ms;
	struct buf key;           /* what libedit has yet to get of the current one */
	const struct line *draft; /* to go in the line before the first key */
	enum editor_result stopped_by;
	bool yields_to_command;
	bool typed_backslash; /* as the last key */
} editor;

static void read_keys(struct watch *watch, short revents)
{
	ssize_t count = read(watch->fd, buf_reserve(&editor.bytes, READ_SIZE), READ_SIZE);

	(void)revents;
	if (count > 0) {
		buf_set_len(&editor.bytes, editor.bytes.len + (size_t)count);
		editor.last_read_ms = clock_monotonic_ms();
		watch->alarm = editor.last_read_ms + KEYS_PAUSE_MS;
	} else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
		watch->paused = true;
	}
}

static struct span ready_bytes(void)
{
	return span_from(buf_span(&editor.bytes), editor.bytes_taken);
}

static void take_bytes(size_t count)
{
	editor.bytes_taken += count;
	if (editor.bytes_taken == editor.bytes.len) {
		buf_clear(&editor.bytes);
		editor.bytes_taken = 0;
	}
}

static size_t ready_key_len(void)
{
	return keys_measure(ready_bytes(), !editor.keyboard.alarm);
}

bool editor_has_keys(void)
{
	return ready_key_len();
}

int64_t editor_last_key_ms(void)
{
	return editor.last_read_ms;
}

static void insert(struct span text)
{
	wchar_t *wide = history_widen(text);

	el_winsertstr(editor.line, wide);
	free(wide);
}

static int count_characters(const char *start, const char *end)
{
	int count = 0;

	for (struct span text = { start, (size_t)(end - start) }; text.len; count++)
		utf8_next(&text);
	return count;
}

static bool is_vi(void)
{
	const char *style = "";

	el_get(editor.line, EL_EDITOR, &style);
	return !strcmp(style, "vi");
}

/* A backslash and Enter break the line, on any terminal. */
static void take_continuation(void)
{
	const LineInfoW *line = el_wline(editor.line);

	if (!span_is(buf_span(&editor.key), "\r") || !editor.typed_backslash ||
	    line->cursor == line->buffer)
		return;
	el_deletestr(editor.line, 1);
	buf_clear(&editor.key);
	buf_add_text(&editor.key, KEY_NEW_LINE);
}

static void take_key(size_t len)
{
	const struct key *known = keys;

	keys_add_plain(&editor.key, (struct span){ ready_bytes().data, len });
	take_bytes(len);
	if (editor.yields_to_command && span_is(buf_span(&editor.key), "/"))
		el_deletestr(editor.line,
			     (int)(el_wline(editor.line)->cursor - el_wline(editor.line)->buffer));
	editor.yields_to_command = false;
	take_continuation();
	editor.typed_backslash = span_is(buf_span(&editor.key), "\\");
	while (known->bytes && !span_is(buf_span(&editor.key), known->bytes))
		known++;
	if (known->result == EDITOR_ESCAPED && is_vi())
		return;
	editor.stopped_by = known->result;
	if (known->result || (!known->bytes && (span_starts_with(buf_span(&editor.key), "\033[") ||
						span_is(buf_span(&editor.key), "\033O"))))
		buf_clear(&editor.key);
}

/* libedit's source of keys. Failing is the one way out of el_wgets() from any of its states. */
static int next_key(EditLine *line, wchar_t *key)
{
	if (editor.draft) {
		const char *end = buf_text(&editor.draft->text) + editor.draft->text.len;

		insert(buf_span(&editor.draft->text));
		el_cursor(line, -count_characters(end - editor.draft->after_cursor, end));
		editor.draft = NULL;
	}
	while (!editor.stopped_by && !editor.key.len) {
		if (ready_key_len())
			take_key(ready_key_len());
		else if (editor.keyboard.paused)
			editor.stopped_by = EDITOR_ENDED;
		else if (!editor.wait(editor.context))
			editor.stopped_by = EDITOR_RECALLED;
	}
	errno = EIO;
	if (editor.stopped_by)
		return -1;
	struct span rest = buf_span(&editor.key);
	*key = (wchar_t)utf8_next(&rest);
	buf_drop_front(&editor.key, editor.key.len - rest.len);
	return 1;
}

/* A log of a terminal can hold the end mark itself. Then another follows, with no start between. */
static bool ends_paste(struct span bytes)
{
	if (!span_starts_with(bytes, PASTE_END))
		return false;
	const char *next_end = span_find(span_from(bytes, 1), span_of(PASTE_END));
	return !next_end || span_find((struct span){ bytes.data, (size_t)(next_end - bytes.data) },
				      span_of(PASTE_START));
}

/* A paste is read to its end even after a recall, or the rest of it would be taken for keys. */
static unsigned char paste(EditLine *line, int key)
{
	size_t len = 0;

	(void)line, (void)key;
	while (!ends_paste(span_from(ready_bytes(), len))) {
		if (len + strlen(PASTE_END) <= ready_bytes().len)
			len++;
		else if (editor.keyboard.paused)
			return CC_EOF;
		else
			reactor_wait(NEVER);
	}
	struct buf text = { 0 };
	size_t cursor = editor_peek(&text);
	buf_set_len(&text, cursor);
	paste_take(&text, (struct span){ ready_bytes().data, len });
	insert(span_from(buf_span(&text), cursor));
	buf_release(&text);
	take_bytes(len + strlen(PASTE_END));
	return CC_NORM;
}

static unsigned char new_line(EditLine *line, int key)
{
	(void)key;
	el_winsertstr(line, L"\n");
	return CC_NORM;
}

/* Up and Down move between the rows of the text, and beyond them through the history. */
static unsigned char step(EditLine *line, int key)
{
	struct buf text = { 0 };
	size_t from = editor_peek(&text), to = from;
	const char *start = buf_text(&text);

	if (prompt_step(buf_span(&text), footer_terminal_size(STDOUT_FILENO).columns,
			key == 'A' ? -1 : 1, &to))
		el_cursor(line, count_characters(start, start + to) -
					count_characters(start, start + from));
	else
		el_wpush(line, key == 'A' ? L"\033[0A" : L"\033[0B");
	buf_release(&text);
	return CC_NORM;
}

static void bind(const char *bytes, const char *function)
{
	el_set(editor.line, EL_BIND, bytes, function, NULL);
}

static void bind_keys(void)
{
	el_wset(editor.line, EL_ADDFN, L"pi-paste", L"Insert pasted text", paste);
	el_wset(editor.line, EL_ADDFN, L"pi-new-line", L"Insert a line break", new_line);
	el_wset(editor.line, EL_ADDFN, L"pi-step", L"Move a row up or down", step);
	bind("^R", "em-inc-search-prev");
	bind("^W", "ed-delete-prev-word");
	el_source(editor.line, NULL);
	for (const struct key *key = keys; key->bytes; key++)
		if (key->function)
			bind(key->bytes, key->function);
	bind("\033[0A", "ed-prev-history");
	bind("\033[0B", "ed-next-history");
	/* With no locale, libedit takes these letters for keys with Meta. */
	for (wchar_t letter = 0xa0; letter <= 0xff; letter++)
		el_wset(editor.line, EL_BIND, (wchar_t[]){ letter, 0 }, L"ed-insert", NULL);
}

void editor_remember(const char *line, bool lasting)
{
	history_add(editor.history, line, lasting);
}

/* Keys are neither echoed nor turned into signals, between lines as well as within them: either
 * would disturb what is being drawn. Enter and Ctrl-J are kept apart. */
void editor_take_terminal(void)
{
	el_set(editor.line, EL_SETTY, "-x", "-echo", "-icanon", "-isig", "-iexten", "-icrnl",
	       "-inlcr", NULL);
	el_set(editor.line, EL_SETTY, "-d", "-isig", "-icrnl", "-inlcr", NULL);
	file_write_all(STDOUT_FILENO, span_of(KEYS_MODES_ON));
	reactor_add(&editor.keyboard);
}

void editor_leave_terminal(void)
{
	reactor_remove(&editor.keyboard);
	file_write_all(STDOUT_FILENO, span_of(KEYS_MODES_OFF));
	tcsetattr(STDIN_FILENO, TCSADRAIN, &editor.found);
}

void editor_open(bool (*wait)(void *context), void *context)
{
	/* Only to tell where a word ends. */
	if (!setlocale(LC_CTYPE, "C.UTF-8"))
		setlocale(LC_CTYPE, "");
	tcgetattr(STDIN_FILENO, &editor.found);
	editor.nowhere = fopen("/dev/null", "w");
	editor.line = editor.nowhere
			      ? el_init_fd(program_name(), stdin, editor.nowhere, editor.nowhere,
					   STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO)
			      : NULL;
	if (!editor.line)
		die(EXIT_ERROR, "cannot start the line editor: %s", strerror(errno));
	editor.wait = wait;
	editor.context = context;
	editor.history = history_open();
	editor.keyboard =
		(struct watch){ .fd = STDIN_FILENO, .events = POLLIN, .ready = read_keys };

	el_set(editor.line, EL_EDITOR, "emacs");
	el_wset(editor.line, EL_HIST, history_w, editor.history);
	el_wset(editor.line, EL_GETCFN, next_key);
	bind_keys();
	editor_take_terminal();
}

size_t editor_peek(struct buf *text)
{
	const LineInfoW *line = el_wline(editor.line);
	size_t cursor = text->len;

	for (const wchar_t *at = line->buffer; at < line->lastchar; at++) {
		utf8_add_codepoint(text, (uint32_t)*at);
		if (at < line->cursor)
			cursor = text->len;
	}
	return cursor;
}

enum editor_result editor_edit(struct line *line)
{
	int count;

	editor.draft = line;
	editor.yields_to_command = line->yields_to_command;
	editor.stopped_by = EDITOR_ENTERED;
	bool entered = el_wgets(editor.line, &count) != NULL;
	line->yields_to_command = editor.yields_to_command;
	buf_clear(&line->text);
	size_t cursor = editor_peek(&line->text);
	line->after_cursor = editor.stopped_by ? line->text.len - cursor : 0;
	if (editor.stopped_by)
		return editor.stopped_by;
	if (!entered)
		return EDITOR_ENDED;
	buf_set_len(&line->text, line->text.len - (line->text.len > 0));
	return EDITOR_ENTERED;
}

void editor_close(void)
{
	el_end(editor.line);
	editor_leave_terminal();
	history_wend(editor.history);
	fclose(editor.nowhere);
	buf_release(&editor.bytes);
	buf_release(&editor.key);
}
