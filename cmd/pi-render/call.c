#include "call.h"

#include "base/utf8.h"
#include "format.h"
#include "front/look.h"
#include "message/message.h"

enum {
	RUNNING_LINES = 3,
	RESULT_LINES = 5,
	DIFF_LINES = 40,
	RUNNING_TITLE_MAX = 1000, /* a longer command is cut while it runs */
	LINE_SHOWN_MAX = 8192,
	WRAPPED_MAX = 400, /* a longer line of a failure or a change is cut */
	BRIEF_MS = 100,    /* a shorter duration is not shown */
	NARROW = 30,       /* with fewer columns, a title has no size or duration */
};

static size_t count_lines(struct span text)
{
	struct span line;
	size_t count = 0;

	while (span_next_line(&text, &line))
		count++;
	return count;
}

static const char *tool_of(const json_t *call)
{
	return json_get_string(call, "toolName", "tool");
}

/* Puts every line of a command, each indented as far as the first. */
static void put_command(struct page *page, struct span command)
{
	int indent = (int)page->width;
	struct span line;

	while (span_next_line(&command, &line)) {
		page_hang(page);
		page_put(page, PLAIN, line);
		if (command.len)
			page_printf(page, PLAIN, "\n%*s", indent, "");
	}
}

static void put_title(const json_t *call, struct page *page, unsigned style, const char *sign,
		      struct span figures, size_t whole_up_to)
{
	const char *tool = tool_of(call);
	const struct look *look = look_of(tool);
	struct buf subject = { 0 };

	if (page->columns && page->columns < NARROW)
		figures.len = 0;
	size_t reserve = glyph_measure(figures);

	look_add_subject(&subject, tool, json_object_get(call, "args"));
	page_printf(page, style, "%s ", sign);
	page_clip(page, strcmp(tool, USER_COMMAND) ? BOLD : BOLD | CYAN, span_of(tool),
		  reserve + 2);
	page_put(page, PLAIN, span_of(subject.len ? " " : ""));
	if (subject.len && !strcmp(look->subject, "path"))
		page_clip_start(page, PLAIN, buf_span(&subject), reserve);
	else if (!strcmp(look->subject, "command") && subject.len <= whole_up_to)
		put_command(page, buf_span(&subject));
	else
		page_clip(page, PLAIN, buf_span(&subject), reserve);
	page_put(page, DIM, figures);
	page_end_line(page);
	buf_release(&subject);
}

static void begin_row(struct page *page)
{
	page_put(page, DIM, span_of("  " PAGE_BAR " "));
	page_hang(page);
}

static struct span without_final_space(struct span text)
{
	struct span trimmed = span_trim(text);

	text.len = trimmed.len ? (size_t)(trimmed.data - text.data) + trimmed.len : 0;
	return text;
}

static void put_output_line(struct page *page, unsigned style, struct span line, bool wrapped)
{
	struct buf plain = { 0 };

	/* A progress bar writes over itself; the last version is what a terminal would show. */
	line = without_final_space(line);
	for (size_t i = line.len; i > 0; i--) {
		if (line.data[i - 1] == '\r') {
			line = span_from(line, i);
			break;
		}
	}
	glyph_add_unstyled(&plain, utf8_head(line, LINE_SHOWN_MAX));
	begin_row(page);
	if (wrapped && plain.len <= WRAPPED_MAX)
		page_put(page, style, buf_span(&plain));
	else
		page_clip(page, style, buf_span(&plain), 0);
	page_end_line(page);
	buf_release(&plain);
}

static void put_omission(struct page *page, size_t count, const char *which)
{
	begin_row(page);
	page_printf(page, DIM, "… %zu %s line%s", count, which, count == 1 ? "" : "s");
	page_end_line(page);
}

/* Drops all but the last `wanted` lines, and returns how many went. */
static size_t keep_last_lines(struct span *text, size_t wanted)
{
	size_t count = count_lines(*text);
	struct span line;

	for (size_t i = wanted; i < count; i++)
		span_next_line(text, &line);
	return count > wanted ? count - wanted : 0;
}

static void put_tail(struct page *page, struct span text, bool failed)
{
	struct span line;

	text = without_final_space(text);
	if (count_lines(text) > RESULT_LINES + 1)
		put_omission(page, keep_last_lines(&text, RESULT_LINES), "earlier");
	/* The lines of a failure are wrapped, not cut, as they hold its reason. */
	while (span_next_line(&text, &line))
		put_output_line(page, failed ? PLAIN : DIM, line, failed);
}

static void put_head(struct page *page, struct span text)
{
	size_t count = count_lines(text);
	size_t shown = count > RESULT_LINES + 1 ? RESULT_LINES : count;
	struct span line;

	for (size_t i = 0; i < shown && span_next_line(&text, &line); i++)
		put_output_line(page, DIM, line, false);
	if (shown < count)
		put_omission(page, count - shown, "more");
}

struct span call_diff(const json_t *result)
{
	struct span diff = json_span(json_object_get(json_object_get(result, "details"), "diff"));
	struct span line;

	if (diff.len && span_starts_with(diff, "--- ") && span_next_line(&diff, &line))
		span_next_line(&diff, &line);
	return diff;
}

static size_t count_signed(struct span diff, const char *sign)
{
	struct span line;
	size_t count = 0;

	while (span_next_line(&diff, &line))
		count += span_starts_with(line, sign);
	return count;
}

/* The rows for one side of a diff: half, and any that the `others` of the other side leave. */
static size_t share_beside(size_t others, size_t rows)
{
	return others < rows / 2 ? rows - others : rows / 2;
}

void call_put_diff(struct page *page, struct span diff, size_t rows)
{
	size_t added = share_beside(count_signed(diff, "-"), rows);
	size_t removed = share_beside(count_signed(diff, "+"), rows);
	size_t unchanged = rows / 2, skipped = 0;
	struct span line;

	while (span_next_line(&diff, &line)) {
		unsigned style = span_starts_with(line, "+")   ? GREEN
				 : span_starts_with(line, "-") ? RED
							       : DIM;
		size_t *left = style == GREEN ? &added : style == RED ? &removed : &unchanged;
		size_t sign = style != DIM;

		if (!*left || (skipped && !sign)) {
			skipped++;
			continue;
		}
		if (skipped)
			put_omission(page, skipped, "more");
		skipped = 0;
		--*left;
		/* A wrapped row is indented past the sign, or it could be read as a new line. */
		begin_row(page);
		page_put(page, style, (struct span){ line.data, sign });
		page_hang(page);
		line = without_final_space(span_from(line, sign));
		if (rows == SIZE_MAX || (sign && line.len <= WRAPPED_MAX))
			page_put(page, style, line);
		else
			page_clip(page, style, line, 0);
		page_end_line(page);
	}
	if (skipped)
		put_omission(page, skipped, "more");
}

/* The lines of the file in a result of read, which may end in a note on how to read on. */
static size_t count_lines_read(struct span text)
{
	size_t count = count_lines(text);

	keep_last_lines(&text, 2);
	return span_starts_with(text, "\n[") && text.data[text.len - 1] == ']' ? count - 2 : count;
}

json_t *call_of_block(const json_t *block)
{
	return json_pack("{s:O?, s:O?}", "toolName", json_object_get(block, "name"), "args",
			 json_object_get(block, "arguments"));
}

json_t *call_of_command(const json_t *message)
{
	bool failed =
		json_get_flag(message, "cancelled") || json_get_integer(message, "exitCode", 0);

	return json_pack("{s:s, s:O, s:O?, s:b}", "toolName", USER_COMMAND, "args", message,
			 "content", json_object_get(message, "output"), "isError", failed);
}

struct span call_written(const json_t *call)
{
	return json_member_is(call, "toolName", "write")
		       ? json_span(json_object_get(json_object_get(call, "args"), "content"))
		       : NO_SPAN;
}

static void add_size(struct buf *out, const json_t *call, const json_t *result)
{
	size_t added = count_signed(call_diff(result), "+");
	size_t removed = count_signed(call_diff(result), "-");
	struct buf text = { 0 };

	message_add_text(&text, result);
	size_t lines = call_written(call).data ? count_lines(call_written(call))
		       : json_member_is(call, "toolName", "read")
			       ? count_lines_read(buf_span(&text))
			       : 0;
	if (added || removed)
		buf_printf(out, SEPARATOR "+%zu -%zu", added, removed);
	else if (lines && look_of(tool_of(call))->hides_output)
		buf_printf(out, SEPARATOR "%zu line%s", lines, lines == 1 ? "" : "s");
	buf_release(&text);
}

static void add_time(struct buf *out, int64_t duration_ms)
{
	if (duration_ms < BRIEF_MS)
		return;
	buf_add_text(out, SEPARATOR);
	format_add_duration(out, duration_ms);
}

void call_put_started(const json_t *call, struct page *page)
{
	put_title(call, page, YELLOW, "→", span_of(""), SIZE_MAX);
}

void call_put_running(const json_t *call, struct page *page, int64_t now_ms, bool with_output)
{
	struct buf figures = { 0 }, text = { 0 };
	struct span line;

	add_time(&figures, now_ms - json_get_integer(call, "startedMs", 0));
	put_title(call, page, YELLOW, format_spinner(now_ms), buf_span(&figures),
		  with_output ? RUNNING_TITLE_MAX : 0);
	message_add_text(&text, json_object_get(call, "partialResult"));
	struct span output = without_final_space(buf_span(&text));
	keep_last_lines(&output, with_output ? RUNNING_LINES : 0);
	while (span_next_line(&output, &line))
		put_output_line(page, DIM, line, false);
	buf_release(&figures);
	buf_release(&text);
}

void call_put_ended(const json_t *call, struct page *page, const json_t *result, bool failed)
{
	struct buf figures = { 0 };

	if (!result && json_get_flag(call, "waits")) {
		put_title(call, page, YELLOW, "?", span_of(SEPARATOR "waits"), SIZE_MAX);
		return;
	}
	if (!result)
		buf_add_text(&figures, SEPARATOR "no result");
	else if (!failed)
		add_size(&figures, call, result);
	add_time(&figures, json_get_integer(call, "durationMs", 0));
	put_title(call, page, failed ? RED : GREEN, failed ? "✗" : "✓", buf_span(&figures),
		  SIZE_MAX);
	buf_release(&figures);
}

void call_put_result(const json_t *call, struct page *page, const json_t *result, bool failed)
{
	struct span diff = call_diff(result);
	struct buf text = { 0 };

	if (diff.len && !failed) {
		call_put_diff(page, diff, DIFF_LINES);
	} else if (call_written(call).len && !failed) {
		put_head(page, call_written(call));
	} else if (failed || !look_of(tool_of(call))->hides_output) {
		message_add_text(&text, result);
		put_tail(page, buf_span(&text), failed);
	}
	buf_release(&text);
}

void call_put_whole(const json_t *call, struct page *page, const json_t *result, bool failed)
{
	struct buf text = { 0 }, plain = { 0 };
	struct span line;

	if (call_diff(result).len) {
		call_put_diff(page, call_diff(result), SIZE_MAX);
		return;
	}
	if (call_written(call).len && !failed)
		buf_add(&text, call_written(call));
	else
		message_add_text(&text, result);
	glyph_add_unstyled(&plain, buf_span(&text));
	for (struct span rest = buf_span(&plain); span_next_line(&rest, &line);) {
		page->unbroken = true; /* so that it can be copied */
		page_put(page, PLAIN, line);
		page_put(page, PLAIN, span_of("\n"));
	}
	buf_release(&text);
	buf_release(&plain);
}
