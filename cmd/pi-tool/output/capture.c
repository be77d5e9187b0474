#include "output/capture.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/file.h"
#include "base/utf8.h"
#include "edit/lines.h"
#include "message/message.h"
#include "pi/mask.h"

enum {
	SPILL_MAX_MIB = 64,
	SPILL_MAX = SPILL_MAX_MIB * 1024 * 1024,
	UPDATE_BYTES_MAX = 4096,
	TAIL_KEPT = RESULT_BYTES_MAX + 8, /* enough to see whether a result starts a line */
};

/* Moves the first `len` bytes of the text to the file. */
static void spill(struct spill *file, struct buf *text, size_t len)
{
	uintmax_t room = file->size < SPILL_MAX ? SPILL_MAX - file->size : 0;
	struct span bytes = { text->data, len < room ? len : (size_t)room };

	if (!file->path) {
		file->path = dirs_temporary("pi-output-XXXXXX");
		file->fd = mkstemp(file->path);
		file->error = file->fd < 0 ? errno : 0;
	}
	if (!file->error && file_write_all(file->fd, bytes) < 0) {
		file->error = errno;
		unlink(file->path);
	}
	file->size += len;
	buf_drop_front(text, len);
}

static void spill_start(struct capture *capture, size_t len)
{
	capture->spilled_newlines +=
		lines_count_newlines((struct span){ capture->screen.text.data, len });
	spill(&capture->start, &capture->screen.text, len);
}

/* The screen can't tell every table from a progress bar, so nothing that it folds is lost. */
static void spill_frames(struct capture *capture)
{
	struct buf *frames = &capture->screen.folded;

	mask_whole_secrets(frames);
	if (frames->len)
		spill(&capture->frames, frames, frames->len);
}

/* Ends a note with where the file is. */
static void add_place(struct call *call, const struct spill *file, const char *label)
{
	if (file->error)
		buf_printf(&call->text, "The rest could not be saved: %s]", strerror(file->error));
	else if (file->size > SPILL_MAX)
		buf_printf(&call->text, "The first %d MiB: %s]", SPILL_MAX_MIB, file->path);
	else
		buf_printf(&call->text, "%s: %s]", label, file->path);
}

void capture_add(struct capture *capture, struct span bytes)
{
	struct buf *text = &capture->screen.text;

	screen_write(&capture->screen, bytes);
	spill_frames(capture);
	capture->has_output |= bytes.len > 0;
	if (capture->keeps_deltas)
		buf_add(&capture->unsent, bytes);
	if (text->len > 4 * TAIL_KEPT)
		mask_whole_secrets(text);
	if (text->len > 4 * TAIL_KEPT)
		spill_start(capture, text->len - TAIL_KEPT);
}

/* The last whole lines that fit. If a long line before them would leave most of the room unused,
 * they start with the end of that line. */
static struct span last_lines(struct span text, size_t bytes_max)
{
	if (!text.len)
		return text;
	size_t start = lines_back(text, text.len - 1, RESULT_LINES_MAX - 1);
	size_t earliest = text.len - utf8_tail(text, bytes_max).len;

	if (start >= earliest)
		return span_from(text, start);
	start = lines_forward(text, earliest - 1, 1);
	return span_from(text, text.len - start < bytes_max / 2 ? earliest : start);
}

static json_t *take_delta(struct capture *capture, bool is_last)
{
	mask_whole_secrets(&capture->unsent);
	struct span delta = buf_span(&capture->unsent);
	struct span end = span_from(delta, utf8_head(delta, delta.len - 1).len);

	if (!is_last && !utf8_char_len(end))
		delta.len -= end.len;
	if (!is_last)
		delta = mask_settled(delta);
	json_t *text = json_text(delta);
	buf_drop_front(&capture->unsent, delta.len);
	return text;
}

void capture_report(struct capture *capture, struct call *call, bool is_last)
{
	if (capture->keeps_deltas ? !capture->unsent.len : !capture->has_output)
		return;
	mask_whole_secrets(&capture->screen.text);
	struct span recent =
		last_lines(mask_settled(buf_span(&capture->screen.text)), UPDATE_BYTES_MAX);
	call_update_new(call, json_pack("{s:o}", "content", message_text_content(recent)),
			capture->keeps_deltas ? take_delta(capture, is_last) : NULL);
}

static void note_cut(struct capture *capture, struct call *call, struct span shown, bool mid_line)
{
	spill_start(capture, capture->screen.text.len);
	uintmax_t total = capture->spilled_newlines + !lines_at_start(shown, shown.len);

	if (mid_line && lines_count(shown) > 1)
		call_note(call, "[Showing the end of line %ju and the rest, to line %ju. ",
			  total - lines_count(shown) + 1, total);
	else if (mid_line)
		call_note(call, "[Showing the end of line %ju. ", total);
	else
		call_note(call, "[Showing lines %ju-%ju of %ju. ", total - lines_count(shown) + 1,
			  total, total);
	int error = capture->start.error;

	add_place(call, &capture->start, "Full output");
	call_set_detail_new(call, error ? "fullOutputError" : "fullOutputPath",
			    json_text(span_of(error ? strerror(error) : capture->start.path)));
}

size_t capture_finish(struct capture *capture, struct call *call)
{
	struct buf repaired = { 0 }; /* first, since that makes binary output longer */

	screen_end(&capture->screen);
	spill_frames(capture);
	if (call->wants_deltas)
		capture_report(capture, call, true);
	mask_whole_secrets(&capture->screen.text);
	utf8_add_repaired(&repaired, buf_span(&capture->screen.text));
	struct span text = buf_span(&repaired);
	struct span shown = last_lines(text, RESULT_BYTES_MAX);

	buf_add(&call->text, shown);
	if (shown.len < text.len || capture->start.size)
		note_cut(capture, call, shown, !lines_at_start(text, text.len - shown.len));
	if (capture->frames.path) {
		call_note(call,
			  "[Left out: %zu earlier frames of a line that was redrawn after a "
			  "carriage return. ",
			  capture->screen.frames_folded);
		add_place(call, &capture->frames, "They are in");
	}
	buf_release(&repaired);
	return shown.len;
}

static void release_spill(struct spill *file)
{
	if (file->path)
		file_close(&file->fd);
	free(file->path);
}

void capture_release(struct capture *capture)
{
	release_spill(&capture->start);
	release_spill(&capture->frames);
	buf_release(&capture->screen.folded);
	buf_release(&capture->screen.text);
	buf_release(&capture->unsent);
}
