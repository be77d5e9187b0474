#include "history.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/file.h"
#include "base/utf8.h"
#include "paste.h"

#define HISTORY_FILE "chat-history"

enum { HISTORY_LINES = 1000, HISTORY_LINE_MAX = 64 * 1024 };

wchar_t *history_widen(struct span text)
{
	wchar_t *wide = xcalloc(text.len + 1, sizeof(*wide));

	for (size_t count = 0; text.len; count++) {
		if (span_starts_with(text, "\r\n"))
			text = span_from(text, 1);
		uint32_t codepoint = utf8_next(&text);
		wide[count] = codepoint == '\r' ? L'\n'
			      : codepoint       ? (wchar_t)codepoint
						: L'\xfffd';
	}
	return wide;
}

static History *load(const char *path)
{
	History *stored = history_init();
	HistEvent event;

	history(stored, &event, H_SETSIZE, HISTORY_LINES);
	history(stored, &event, H_SETUNIQUE, 1);
	if (path)
		history(stored, &event, H_LOAD, path);
	return stored;
}

/* In one step, or a full disk would cost the lines that were there. */
static void save(History *stored, const char *path)
{
	char *draft = xformat("%s.XXXXXX", path);
	int fd = file_make_parent_dirs(draft, 0700) == 0 ? mkstemp(draft) : -1;
	FILE *stream = fd < 0 ? NULL : fdopen(fd, "w");
	HistEvent event;

	if (stream) {
		bool written = history(stored, &event, H_SAVE_FP, stream) >= 0 && !ferror(stream);
		if (fclose(stream) != 0 || !written || rename(draft, path) < 0)
			unlink(draft);
	}
	free(draft);
}

void history_add(HistoryW *lines, const char *line, bool lasting)
{
	struct buf whole = { 0 };

	paste_unfold(&whole, span_of(lasting ? line : ""));
	char *path = lasting && whole.len <= HISTORY_LINE_MAX ? dirs_state(HISTORY_FILE) : NULL;
	wchar_t *wide = history_widen(span_of(line));

	history_w(lines, &(HistEventW){ 0 }, H_ENTER, wide);
	if (path) {
		/* Read again, for what other chats have added. */
		History *stored = load(path);
		history(stored, &(HistEvent){ 0 }, H_ENTER, buf_text(&whole));
		save(stored, path);
		history_end(stored);
	}
	buf_release(&whole);
	free(wide);
	free(path);
}

HistoryW *history_open(void)
{
	char *path = dirs_state(HISTORY_FILE);
	History *stored = load(path);
	HistoryW *lines = history_winit();
	HistEvent event;

	history_w(lines, &(HistEventW){ 0 }, H_SETSIZE, HISTORY_LINES);
	history_w(lines, &(HistEventW){ 0 }, H_SETUNIQUE, 1);
	for (int step = H_LAST; history(stored, &event, step) == 0; step = H_PREV)
		history_add(lines, event.str, false);
	history_end(stored);
	free(path);
	return lines;
}
