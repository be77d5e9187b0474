#include "editor.h"

#include <errno.h>
#include <histedit.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/file.h"
#include "base/program.h"
#include "base/utf8.h"
#include "proc/reactor.h"

#define PASTE_MARKS_ON "\033[?2004h"
#define PASTE_MARKS_OFF "\033[?2004l"
#define PASTE_END "\033[201~"
#define CONTROL(letter) ((letter) - 'A' + 1)

enum { HISTORY_LINES = 1000, HISTORY_LINE_MAX = 64 * 1024, READ_SIZE = 4096, UTF8_MAX = 4 };

static struct {
	EditLine *line;
	History *history;
	char *history_path;
	FILE *nowhere;
	struct termios found;
	bool (*wait)(void *context);
	void *context;
	const char *(*complete)(struct span start);

	struct watch keyboard;
	struct buf keys;
	size_t keys_taken;
	struct span draft; /* to go in the line before the first key */
	enum editor_result stopped_by;
} editor;

static void read_keys(struct watch *watch, short revents)
{
	ssize_t count = read(watch->fd, buf_reserve(&editor.keys, READ_SIZE), READ_SIZE);

	(void)revents;
	if (count > 0)
		buf_set_len(&editor.keys, editor.keys.len + (size_t)count);
	else if (count == 0 || (errno != EAGAIN && errno != EINTR))
		watch->paused = true;
}

static struct span ready_keys(void)
{
	return span_from(buf_span(&editor.keys), editor.keys_taken);
}

static void take_keys(size_t count)
{
	editor.keys_taken += count;
	if (editor.keys_taken == editor.keys.len) {
		buf_clear(&editor.keys);
		editor.keys_taken = 0;
	}
}

/* Decodes as much of the first character as is valid. Never 0, which ends a wide string. */
static size_t decode(struct span text, wchar_t *wide)
{
	size_t len = utf8_char_len(text);

	if (!len || mbtowc(wide, text.data, len) <= 0)
		*wide = L'\xfffd';
	return len ? len : 1;
}

static void insert(struct span text)
{
	wchar_t *wide = xcalloc(text.len + 1, sizeof(*wide));

	for (size_t count = 0; text.len; count++) {
		if (span_starts_with(text, "\r\n"))
			text = span_from(text, 1);
		text = span_from(text, decode(text, &wide[count]));
		if (wide[count] == L'\r')
			wide[count] = L'\n';
	}
	el_winsertstr(editor.line, wide);
	free(wide);
}

bool editor_has_keys(void)
{
	struct span keys = ready_keys();

	/* Not the first half of a character. */
	return keys.len && (utf8_char_len(keys) || keys.len >= UTF8_MAX ||
			    (unsigned char)keys.data[keys.len - 1] < 0x80);
}

static enum editor_result meaning_of(char key)
{
	return key == CONTROL('C')   ? EDITOR_INTERRUPTED
	       : key == CONTROL('Z') ? EDITOR_SUSPENDED
	       : key == CONTROL('L') ? EDITOR_CLEARED
				     : EDITOR_ENTERED;
}

/* libedit's source of keys. Failing is the one way out of el_wgets() from any of its states. */
static int next_key(EditLine *line, wchar_t *key)
{
	(void)line;
	if (editor.draft.len)
		insert(editor.draft);
	editor.draft = NO_SPAN;
	while (editor.stopped_by == EDITOR_ENTERED && !editor_has_keys()) {
		if (editor.keyboard.paused)
			editor.stopped_by = EDITOR_ENDED;
		else if (!editor.wait(editor.context))
			editor.stopped_by = EDITOR_RECALLED;
	}
	if (editor.stopped_by == EDITOR_ENTERED) {
		editor.stopped_by = meaning_of(ready_keys().data[0]);
		take_keys(decode(ready_keys(), key));
	}
	errno = EIO;
	return editor.stopped_by == EDITOR_ENTERED ? 1 : -1;
}

/* A paste is read to its end even after a recall, or the rest of it would be taken for keys. */
static unsigned char paste(EditLine *line, int key)
{
	size_t len = 0;

	(void)line, (void)key;
	while (!span_starts_with(span_from(ready_keys(), len), PASTE_END)) {
		if (len + strlen(PASTE_END) <= ready_keys().len)
			len++;
		else if (editor.keyboard.paused)
			return CC_EOF;
		else
			reactor_wait(NEVER);
	}
	insert((struct span){ ready_keys().data, len });
	take_keys(len + strlen(PASTE_END));
	return CC_NORM;
}

static unsigned char new_line(EditLine *line, int key)
{
	(void)key;
	el_winsertstr(line, L"\n");
	return CC_NORM;
}

static unsigned char complete_word(EditLine *line, int key)
{
	struct buf text = { 0 };
	bool at_end = editor_peek(&text) == text.len;
	const char *word = at_end ? editor.complete(buf_span(&text)) : NULL;

	(void)line, (void)key;
	if (word) {
		insert(span_of(word + text.len));
		insert(span_of(" "));
	}
	buf_release(&text);
	return CC_NORM;
}

static void bind_keys(void)
{
	static const char *const bindings[][2] = {
		{ "^R", "em-inc-search-prev" },
		{ "^W", "ed-delete-prev-word" },
		{ "\\e[1~", "ed-move-to-beg" },
		{ "\\e[4~", "ed-move-to-end" },
		{ "\\e[3~", "ed-delete-next-char" },
		{ "\\e[1;5C", "em-next-word" },
		{ "\\e[1;5D", "ed-prev-word" },
		{ "\\e[200~", "pi-paste" },
		{ "\\e\\n", "pi-new-line" },
		{ "\\e\\r", "pi-new-line" },
		{ "^I", "pi-complete" },
	};

	el_wset(editor.line, EL_ADDFN, L"pi-paste", L"Insert pasted text", paste);
	el_wset(editor.line, EL_ADDFN, L"pi-new-line", L"Insert a line break", new_line);
	el_wset(editor.line, EL_ADDFN, L"pi-complete", L"Complete a command", complete_word);
	for (size_t i = 0; i < COUNT_OF(bindings); i++)
		el_set(editor.line, EL_BIND, bindings[i][0], bindings[i][1], NULL);
}

static History *load_history(void)
{
	History *lines = history_init();
	HistEvent event;

	history(lines, &event, H_SETSIZE, HISTORY_LINES);
	history(lines, &event, H_SETUNIQUE, 1);
	if (editor.history_path)
		history(lines, &event, H_LOAD, editor.history_path);
	return lines;
}

/* In one step, or a full disk would cost the lines that were there. */
static void save_history(History *lines)
{
	char *draft = xformat("%s.XXXXXX", editor.history_path);
	int fd = file_make_parent_dirs(draft, 0700) == 0 ? mkstemp(draft) : -1;
	FILE *stream = fd < 0 ? NULL : fdopen(fd, "w");
	HistEvent event;

	if (stream) {
		bool written = history(lines, &event, H_SAVE_FP, stream) >= 0 && !ferror(stream);
		if (fclose(stream) != 0 || !written || rename(draft, editor.history_path) < 0)
			unlink(draft);
	}
	free(draft);
}

void editor_remember(const char *line, bool lasting)
{
	HistEvent event;

	history(editor.history, &event, H_ENTER, line);
	if (!lasting || !editor.history_path || strlen(line) > HISTORY_LINE_MAX)
		return;
	/* Read again, for what other chats have added. */
	History *stored = load_history();
	history(stored, &event, H_ENTER, line);
	save_history(stored);
	history_end(stored);
}

/* Keys are neither echoed nor turned into signals, between lines as well as within them: either
 * would disturb what is being drawn. */
static void take_terminal(void)
{
	el_set(editor.line, EL_SETTY, "-x", "-echo", "-icanon", "-isig", NULL);
	el_set(editor.line, EL_SETTY, "-d", "-isig", NULL);
	file_write_all(STDOUT_FILENO, span_of(PASTE_MARKS_ON));
}

static void leave_terminal(void)
{
	file_write_all(STDOUT_FILENO, span_of(PASTE_MARKS_OFF));
	tcsetattr(STDIN_FILENO, TCSADRAIN, &editor.found);
}

void editor_open(bool (*wait)(void *context), void *context, const char *(*complete)(struct span))
{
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
	editor.complete = complete;
	editor.history_path = dirs_state("chat-history");
	editor.history = load_history();
	editor.keyboard =
		(struct watch){ .fd = STDIN_FILENO, .events = POLLIN, .ready = read_keys };
	reactor_add(&editor.keyboard);

	el_set(editor.line, EL_EDITOR, "emacs");
	el_set(editor.line, EL_HIST, history, editor.history);
	el_wset(editor.line, EL_GETCFN, next_key);
	bind_keys();
	el_source(editor.line, NULL);
	take_terminal();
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

enum editor_result editor_edit(struct buf *line)
{
	int count;

	editor.draft = buf_span(line);
	editor.stopped_by = EDITOR_ENTERED;
	bool entered = el_wgets(editor.line, &count) != NULL;
	buf_clear(line);
	editor_peek(line);
	if (editor.stopped_by != EDITOR_ENTERED)
		return editor.stopped_by;
	if (!entered)
		return EDITOR_ENDED;
	buf_set_len(line, line->len - (line->len > 0));
	return EDITOR_ENTERED;
}

void editor_suspend(void)
{
	leave_terminal();
	kill(0, SIGTSTP);
	take_terminal();
}

void editor_close(void)
{
	el_end(editor.line);
	leave_terminal();
	history_end(editor.history);
	fclose(editor.nowhere);
	free(editor.history_path);
	reactor_remove(&editor.keyboard);
	buf_release(&editor.keys);
}
