#include "call.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/utf8.h"
#include "format.h"
#include "message/message.h"

enum {
	RUNNING_LINES = 3,
	RESULT_LINES = 5,
	DIFF_LINES = 40,
	SUBJECT_MAX = 1024,
	OUTPUT_KEPT = 8192,
	ERROR_WRAPPED_MAX = 400,
	BRIEF_MS = 100, /* not worth mentioning */
	NARROW = 30,    /* columns that leave no room for figures */
};

static const struct tool_look {
	const char *name;
	const char *subject; /* the argument that says most */
	const char *place;   /* one that follows it, if given */
	bool hides_output;   /* it only repeats a file, or says "done" */
} looks[] = {
	{ "bash", "command", NULL, false },   { "read", "path", NULL, true },
	{ "write", "path", NULL, true },      { "edit", "path", NULL, true },
	{ "grep", "pattern", "path", false }, { "find", "pattern", "path", false },
	{ "ls", "path", NULL, false },        { 0 },
};

static size_t count_lines(struct span text)
{
	struct span line;
	size_t count = 0;

	while (span_next_line(&text, &line))
		count++;
	return count;
}

static void describe_each(struct buf *out, const json_t *arguments)
{
	const char *key;
	json_t *value;

	json_object_foreach ((json_t *)arguments, key, value) {
		buf_printf(out, "%s%s=", out->len ? " " : "", key);
		json_add(out, value);
	}
}

static void describe(struct buf *out, const struct tool_look *look, const json_t *arguments)
{
	const json_t *subject = look->name ? json_object_get(arguments, look->subject) : NULL;
	const char *place = look->place ? json_get_string(arguments, look->place, NULL) : NULL;
	json_int_t offset = json_get_integer(arguments, "offset", 0);

	if (!json_is_string(subject)) {
		describe_each(out, arguments);
		return;
	}
	buf_add(out, span_trim(json_span(subject)));
	if (place)
		buf_printf(out, " in %s", place);
	if (offset > 1)
		buf_printf(out, ":%lld", (long long)offset);
}

struct shown_call *call_new(const char *id, const char *name, const json_t *arguments)
{
	struct shown_call *call = xmalloc(sizeof(*call));
	const struct tool_look *look = looks;
	struct buf subject = { 0 };

	while (look->name && strcmp(look->name, name) != 0)
		look++;
	*call = (struct shown_call){
		.id = xstrdup(id),
		.name = xstrdup(name),
		.look = look,
		.lines_written = count_lines(json_span(json_object_get(arguments, "content"))),
		.started_ms = UNTIMED,
	};
	describe(&subject, look, arguments);
	buf_add(&call->subject, utf8_head(buf_span(&subject), SUBJECT_MAX));
	buf_release(&subject);
	return call;
}

void call_free(struct shown_call *call)
{
	free(call->id);
	free(call->name);
	buf_release(&call->subject);
	buf_release(&call->output);
	free(call);
}

void call_update(struct shown_call *call, const json_t *partial_result)
{
	struct buf *output = &call->output;

	buf_clear(output);
	message_add_text(output, partial_result);
	buf_drop_front(output, output->len - utf8_tail(buf_span(output), OUTPUT_KEPT).len);
}

static void put_title(const struct shown_call *call, struct page *page, unsigned style,
		      const char *sign, struct span figures)
{
	if (page->columns && page->columns < NARROW)
		figures.len = 0;
	size_t reserve = glyph_measure(figures);

	page_printf(page, style, "%s ", sign);
	page_clip(page, BOLD, span_of(call->name), reserve + 2);
	if (call->subject.len) {
		page_put(page, PLAIN, span_of(" "));
		if (call->look->name && !strcmp(call->look->subject, "path"))
			page_clip_start(page, PLAIN, buf_span(&call->subject), reserve);
		else
			page_clip(page, PLAIN, buf_span(&call->subject), reserve);
	}
	page_put(page, DIM, figures);
	page_end_line(page);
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

static void end_row(struct page *page, unsigned style, struct span line, bool wrapped)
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
	glyph_add_unstyled(&plain, utf8_head(line, OUTPUT_KEPT));
	if (wrapped && plain.len <= ERROR_WRAPPED_MAX)
		page_put(page, style, buf_span(&plain));
	else
		page_clip(page, style, buf_span(&plain), 0);
	page_end_line(page);
	buf_release(&plain);
}

static void put_output_line(struct page *page, unsigned style, struct span line, bool wrapped)
{
	begin_row(page);
	end_row(page, style, line, wrapped);
}

static void put_omission(struct page *page, size_t count, const char *which)
{
	begin_row(page);
	page_printf(page, DIM, "… %zu %s lines", count, which);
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
	/* The reason for a failure is worth its rows. */
	while (span_next_line(&text, &line))
		put_output_line(page, failed ? PLAIN : DIM, line, failed);
}

/* Without the two lines that name the file. */
static struct span diff_of(const json_t *result)
{
	struct span diff = json_span(json_object_get(json_object_get(result, "details"), "diff"));
	struct span line;

	if (diff.len && span_starts_with(diff, "--- ") && span_next_line(&diff, &line))
		span_next_line(&diff, &line);
	return diff;
}

static void put_diff(struct page *page, struct span diff)
{
	struct span line;

	for (size_t count = 0; span_next_line(&diff, &line); count++) {
		unsigned style = span_starts_with(line, "+")   ? GREEN
				 : span_starts_with(line, "-") ? RED
							       : DIM;
		size_t sign = style != DIM;

		/* Further rows start past the sign, so that none passes for a line of its own. */
		begin_row(page);
		page_put(page, style, (struct span){ line.data, sign });
		page_hang(page);
		end_row(page, style, span_from(line, sign), sign);
		if (count + 1 == DIFF_LINES && count_lines(diff) > 1) {
			put_omission(page, count_lines(diff), "more");
			break;
		}
	}
}

/* Without the closing note, after an empty line, that says how to read on. */
static size_t count_lines_read(struct span text)
{
	size_t count = count_lines(text);

	keep_last_lines(&text, 2);
	return span_starts_with(text, "\n[") && text.data[text.len - 1] == ']' ? count - 2 : count;
}

static void add_size(struct buf *out, const struct shown_call *call, const json_t *result)
{
	struct span diff = diff_of(result);
	size_t added = 0, removed = 0;
	struct buf text = { 0 };
	struct span line;

	while (span_next_line(&diff, &line)) {
		added += span_starts_with(line, "+");
		removed += span_starts_with(line, "-");
	}
	message_add_text(&text, result);
	size_t lines = strcmp(call->name, "read") ? call->lines_written
						  : count_lines_read(buf_span(&text));
	if (added || removed)
		buf_printf(out, SEPARATOR "+%zu -%zu", added, removed);
	else if (lines && call->look->hides_output)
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

void call_put_started(const struct shown_call *call, struct page *page)
{
	put_title(call, page, YELLOW, "→", span_of(""));
}

void call_put_running(const struct shown_call *call, struct page *page, int64_t now_ms,
		      bool with_output)
{
	struct span output = without_final_space(buf_span(&call->output));
	struct buf figures = { 0 };
	struct span line;

	add_time(&figures, now_ms - call->started_ms);
	put_title(call, page, YELLOW, format_spinner(now_ms), buf_span(&figures));
	buf_release(&figures);
	keep_last_lines(&output, with_output ? RUNNING_LINES : 0);
	while (span_next_line(&output, &line))
		put_output_line(page, DIM, line, false);
}

void call_put_ended(const struct shown_call *call, struct page *page, const json_t *result,
		    bool failed, int64_t duration_ms)
{
	struct buf figures = { 0 };

	if (!result)
		buf_add_text(&figures, SEPARATOR "no result");
	else if (!failed)
		add_size(&figures, call, result);
	add_time(&figures, duration_ms);
	put_title(call, page, failed ? RED : GREEN, failed ? "✗" : "✓", buf_span(&figures));
	buf_release(&figures);
}

void call_put_result(const struct shown_call *call, struct page *page, const json_t *result,
		     bool failed)
{
	struct span diff = diff_of(result);
	struct buf text = { 0 };

	if (diff.len && !failed) {
		put_diff(page, diff);
	} else if (failed || !call->look->hides_output) {
		message_add_text(&text, result);
		put_tail(page, buf_span(&text), failed);
	}
	buf_release(&text);
}
