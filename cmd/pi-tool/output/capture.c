#include "output/capture.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/file.h"
#include "base/utf8.h"
#include "edit/lines.h"
#include "message/message.h"

enum {
	SPILL_MAX_MIB = 64,
	SPILL_MAX = SPILL_MAX_MIB * 1024 * 1024,
	UPDATE_BYTES_MAX = 4096,
	TAIL_KEPT = RESULT_BYTES_MAX + 8, /* enough to see whether a result starts a line */
};

static void spill(struct capture *capture, uintmax_t offset, struct span bytes)
{
	if (capture->spill_errno || offset >= SPILL_MAX)
		return;
	if (bytes.len > SPILL_MAX - offset)
		bytes.len = (size_t)(SPILL_MAX - offset);
	if (capture->spill_fd >= 0 && file_write_all(capture->spill_fd, bytes) == 0)
		return;
	capture->spill_errno = errno;
	if (capture->spill_fd >= 0)
		unlink(capture->spill_path);
	file_close(&capture->spill_fd);
}

/* Must come before anything is dropped from the tail. */
static void start_spill(struct capture *capture)
{
	if (capture->spill_path)
		return;
	capture->spill_path = dirs_temporary("pi-output-XXXXXX");
	capture->spill_fd = mkstemp(capture->spill_path);
	spill(capture, 0, buf_span(&capture->tail));
}

void capture_add(struct capture *capture, struct span bytes)
{
	if (capture->tail.len > 4 * TAIL_KEPT) {
		start_spill(capture);
		buf_drop_front(&capture->tail, capture->tail.len - TAIL_KEPT);
	}
	if (capture->spill_path)
		spill(capture, capture->size, bytes);
	capture->size += bytes.len;
	capture->newlines += lines_count_newlines(bytes);
	buf_add(&capture->tail, bytes);
	capture->unsent += bytes.len;
}

/* The last whole lines that fit, or else the end of the last line. */
static struct span last_lines(struct span text, size_t bytes_max)
{
	if (!text.len)
		return text;
	size_t start = lines_back(text, text.len - 1, RESULT_LINES_MAX - 1);
	size_t earliest = text.len - utf8_tail(text, bytes_max).len;

	if (start < earliest)
		start = lines_forward(text, earliest - 1, 1);
	return span_from(text, start < text.len ? start : earliest);
}

static json_t *take_delta(struct capture *capture, bool is_last)
{
	struct span delta =
		span_from(buf_span(&capture->tail), capture->tail.len - capture->unsent);
	struct span end = span_from(delta, utf8_head(delta, delta.len - 1).len);

	capture->unsent = is_last || utf8_char_len(end) ? 0 : end.len;
	return json_text((struct span){ delta.data, delta.len - capture->unsent });
}

void capture_report(struct capture *capture, struct call *call, bool is_last)
{
	struct span recent = last_lines(buf_span(&capture->tail), UPDATE_BYTES_MAX);

	if (capture->unsent)
		call_update_new(call, json_pack("{s:o}", "content", message_text_content(recent)),
				call->wants_deltas ? take_delta(capture, is_last) : NULL);
}

static void note_cut(struct capture *capture, struct call *call, struct span shown, bool mid_line)
{
	uintmax_t total = capture->newlines + !lines_at_start(shown, shown.len);

	if (mid_line)
		call_note(call, "[Showing the end of line %ju. ", total);
	else
		call_note(call, "[Showing lines %ju-%ju of %ju. ", total - lines_count(shown) + 1,
			  total, total);
	start_spill(capture);
	if (capture->spill_errno) {
		const char *why = strerror(capture->spill_errno);

		buf_printf(&call->text, "The rest could not be saved: %s]", why);
		call_set_detail_new(call, "fullOutputError", json_text(span_of(why)));
		return;
	}
	if (capture->size > SPILL_MAX)
		buf_printf(&call->text, "The first %d MiB: %s]", SPILL_MAX_MIB,
			   capture->spill_path);
	else
		buf_printf(&call->text, "Full output: %s]", capture->spill_path);
	call_set_detail_new(call, "fullOutputPath", json_text(span_of(capture->spill_path)));
}

size_t capture_finish(struct capture *capture, struct call *call)
{
	struct buf repaired = { 0 }; /* first, since that makes binary output longer */

	if (call->wants_deltas)
		capture_report(capture, call, true);
	utf8_add_repaired(&repaired, buf_span(&capture->tail));
	struct span text = buf_span(&repaired);
	struct span shown = last_lines(text, RESULT_BYTES_MAX);

	buf_add(&call->text, shown);
	if (shown.len < text.len)
		note_cut(capture, call, shown, !lines_at_start(text, text.len - shown.len));
	return shown.len;
}
