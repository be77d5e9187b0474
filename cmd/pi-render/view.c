#include "view.h"

#include "base/clock.h"
#include "base/utf8.h"
#include "message/attachment.h"

enum {
	PROMPT_LINES = 12,
	PROMPT_LINE_MAX = 2000,
	FOOTER_CALLS = 8,
	FOOTER_CALLS_WITH_OUTPUT = 3,
	FOOTER_QUEUED = 3,
};

static const struct queue {
	const char *member, *label;
} queues[] = { { "steering", "↳ queued: " }, { "followUp", "↳ queued for later: " } };

static bool is_streaming(const struct view *view)
{
	return view->block == BLOCK_TEXT || view->block == BLOCK_THINKING;
}

void view_end_stream(struct view *view)
{
	struct page *page = &view->page;

	if (!is_streaming(view))
		return;
	markdown_end(&view->markdown, page);
	view->block = BLOCK_NONE;
	if (!view->held.text.len)
		return;
	if (page->used)
		buf_add_char(&page->text, '\n');
	buf_add(&page->text, buf_span(&view->held.text));
	buf_clear(&view->held.text);
	page->used = true;
	page->gap = false;
	view->block = BLOCK_NOTES;
}

static void begin_block(struct view *view, enum block block)
{
	view->announced = NULL;
	if (view->block == block)
		return;
	view_end_stream(view);
	page_gap(&view->page);
	view->block = block;
}

void view_stream(struct view *view, enum block block, struct span text)
{
	bool begins = view->block != block;

	if (!text.len || (block == BLOCK_THINKING && view->hides_thinking))
		return;
	begin_block(view, block);
	if (begins && block == BLOCK_THINKING) {
		view->markdown.style = DIM | ITALIC;
		if (!view->page.color)
			page_put(&view->page, PLAIN, span_of("(thinking)\n"));
	}
	markdown_add(&view->markdown, &view->page, text);
}

static void put_prompt_line(struct page *page, struct span line, bool is_first)
{
	page_put(page, BOLD | CYAN, span_of(is_first ? "> " : "  "));
	page_hang(page);
	page_put(page, BOLD, utf8_head(line, PROMPT_LINE_MAX));
	page_put(page, BOLD, span_of(line.len > PROMPT_LINE_MAX ? "…\n" : "\n"));
}

void view_prompt(struct view *view, struct span text, struct span attached)
{
	struct span line;
	size_t count = 0;

	begin_block(view, BLOCK_PROMPT);
	for (text = span_trim(text); span_next_line(&text, &line); count++)
		if (count < PROMPT_LINES)
			put_prompt_line(&view->page, line, !count);
	if (count > PROMPT_LINES)
		page_printf(&view->page, DIM, "  … %zu lines in all\n", count);
	while (span_next_line(&attached, &line))
		put_prompt_line(&view->page, line, !count++);
}

static struct page *page_for_note(struct view *view)
{
	if (!is_streaming(view)) {
		begin_block(view, BLOCK_NOTES);
		return &view->page;
	}
	view->held.columns = view->page.columns;
	view->held.color = view->page.color;
	return &view->held;
}

void view_note(struct view *view, unsigned style, const char *sign, struct span text)
{
	struct page *page = page_for_note(view);
	struct span line;

	for (bool first = true; span_next_line(&text, &line); first = false) {
		/* Text before a tab is a label, and wrapped rows are indented past it. */
		const char *tab = memchr(line.data, '\t', line.len);
		size_t heading = tab ? (size_t)(tab - line.data) : 0;

		if (*sign)
			page_printf(page, style, "%s ", first ? sign : " ");
		page_put(page, style, (struct span){ line.data, heading });
		page_put(page, style, span_of(tab ? " " : ""));
		page_hang(page);
		page_put(page, style, span_from(line, heading + (tab != NULL)));
		page_put(page, style, span_of("\n"));
	}
}

void view_command(struct view *view, struct span text)
{
	if (!is_streaming(view))
		page_gap(&view->page);
	view_note(view, BOLD, ">", text);
}

void view_patch(struct view *view, struct span patch)
{
	call_put_diff(page_for_note(view), patch, SIZE_MAX);
}

static void put_queued(struct page *page, const struct queue *queue, const json_t *text)
{
	page_put(page, DIM, span_of(queue->label));
	page_clip(page, DIM, attachments_skip(json_span(text)), 0);
	page_end_line(page);
}

void view_queue_new(struct view *view, json_t *update)
{
	for (size_t i = 0; !view->has_footer && i < COUNT_OF(queues); i++) {
		const json_t *texts = json_object_get(update, queues[i].member);
		size_t known = json_array_size(json_object_get(view->queued, queues[i].member));

		for (; known < json_array_size(texts); known++)
			put_queued(page_for_note(view), &queues[i], json_array_get(texts, known));
	}
	json_decref(view->queued);
	view->queued = update;
}

void view_activity(struct view *view, const char *activity)
{
	if (!view->activity.len)
		view->activity_started_ms = clock_monotonic_ms();
	buf_clear(&view->activity);
	buf_add_text(&view->activity, activity ? activity : "");
}

static bool is_live(const json_t *call)
{
	return json_object_get(call, "startedMs");
}

void view_start_call_new(struct view *view, const char *id, json_t *call)
{
	if (!view->calls)
		view->calls = json_object();
	/* A call from the stored transcript that waited for approval, and now starts. */
	if (is_live(call) && view_find_call(view, id) && !is_live(view_find_call(view, id)))
		json_array_remove(json_object_get(view->calls, id), 0);
	json_set_default_new(view->calls, id, json_array());
	json_array_append_new(json_object_get(view->calls, id), call);
	view->running += is_live(call);
	view_end_stream(view);
	if (!view->has_footer && is_live(call)) {
		begin_block(view, BLOCK_CALLS);
		call_put_started(call, &view->page);
		view->announced = call;
	}
}

json_t *view_find_call(const struct view *view, const char *id)
{
	return json_array_get(json_object_get(view->calls, id), 0);
}

void view_end_call(struct view *view, const char *id, json_t *result, bool failed)
{
	json_t *namesakes = json_object_get(view->calls, id);
	json_t *call = json_array_get(namesakes, 0);
	bool has_title = view->announced == call && !failed;

	begin_block(view, BLOCK_CALLS);
	if (!has_title && json_get_flag(call, "showWhole"))
		page_gap(&view->page);
	if (!has_title)
		call_put_ended(call, &view->page, result, failed);
	if (json_get_flag(call, "showWhole"))
		call_put_whole(call, &view->page, result, failed);
	else
		call_put_result(call, &view->page, result, failed);
	json_decref(view->last);
	view->last =
		json_pack("{s:O, s:O?, s:b}", "call", call, "result", result, "isError", failed);
	view->running -= is_live(call);
	json_array_remove(namesakes, 0);
	if (!json_array_size(namesakes))
		json_object_del(view->calls, id);
}

void view_show_whole(struct view *view, const json_t *ended)
{
	const json_t *call = json_object_get(ended, "call");
	const json_t *result = json_object_get(ended, "result");
	bool failed = json_get_flag(ended, "isError") || json_get_flag(result, "isError");

	if (!call) {
		view_note(view, DIM, "", span_of("no tool has been called yet"));
		return;
	}
	struct page *page = page_for_note(view);
	call_put_ended(call, page, result, failed);
	call_put_whole(call, page, result, failed);
}

void view_leave_waiting(struct view *view)
{
	const char *id;
	json_t *namesakes;

	json_object_foreach (view->calls, id, namesakes)
		for (size_t i = 0; i < json_array_size(namesakes); i++)
			json_object_set_new(json_array_get(namesakes, i), "waits", json_true());
}

void view_settle(struct view *view)
{
	view_end_stream(view);
	while (json_object_size(view->calls))
		view_end_call(view, json_object_iter_key(json_object_iter(view->calls)), NULL,
			      true);
}

static void put_running_calls(const struct view *view, struct page *draft, int64_t now_ms)
{
	size_t count = 0;
	const char *id;
	json_t *namesakes;

	if (view->block != BLOCK_CALLS)
		page_gap(draft);
	json_object_foreach (view->calls, id, namesakes) {
		if (count == FOOTER_CALLS)
			break;
		if (is_live(json_array_get(namesakes, 0)))
			call_put_running(json_array_get(namesakes, 0), draft, now_ms,
					 count++ < FOOTER_CALLS_WITH_OUTPUT);
	}
	if (view->running > count)
		page_printf(draft, DIM, "  and %zu more\n", view->running - count);
}

static void put_activity(const struct view *view, struct page *draft, int64_t now_ms)
{
	struct buf text = { 0 };

	buf_printf(&text, "%s" SEPARATOR, buf_text(&view->activity));
	format_add_duration(&text, now_ms - view->activity_started_ms);
	page_gap(draft);
	page_printf(draft, YELLOW, "%s ", format_spinner(now_ms));
	page_clip(draft, DIM, buf_span(&text), 0);
	page_end_line(draft);
	buf_release(&text);
}

static void put_queues(const struct view *view, struct page *draft)
{
	for (const struct queue *queue = queues; queue < queues + COUNT_OF(queues); queue++) {
		const json_t *texts = json_object_get(view->queued, queue->member);
		size_t count = json_array_size(texts);

		for (size_t i = 0; i < count && i < FOOTER_QUEUED; i++)
			put_queued(draft, queue, json_array_get(texts, i));
		if (count > FOOTER_QUEUED)
			page_printf(draft, DIM, "  and %zu more\n", count - FOOTER_QUEUED);
	}
}

static void put_jobs(const struct view *view, struct page *draft)
{
	size_t count = json_array_size(view->jobs);

	for (size_t i = 0; i < count && i < FOOTER_QUEUED; i++) {
		const json_t *job = json_array_get(view->jobs, i);

		page_printf(draft, DIM, "& %s: ", json_get_string(job, "kind", "job"));
		page_clip(draft, DIM, json_span(json_object_get(job, "command")), 0);
		page_end_line(draft);
	}
	if (count > FOOTER_QUEUED)
		page_printf(draft, DIM, "  and %zu more\n", count - FOOTER_QUEUED);
}

bool view_footer(const struct view *view, struct page *draft, int64_t now_ms)
{
	page_fork(draft, &view->page);
	if (is_streaming(view))
		markdown_preview(&view->markdown, draft);
	if (view->held.text.len) {
		buf_add_char(&draft->text, '\n');
		buf_add(&draft->text, buf_span(&view->held.text));
	}
	if (view->running)
		put_running_calls(view, draft, now_ms);
	else if (view->activity.len)
		put_activity(view, draft, now_ms);
	put_jobs(view, draft);
	put_queues(view, draft);
	return view->running || view->activity.len;
}

void view_release(struct view *view)
{
	view_settle(view);
	buf_release(&view->page.text);
	buf_release(&view->held.text);
	buf_release(&view->activity);
	json_decref(view->queued);
	json_decref(view->jobs);
	json_decref(view->calls);
	json_decref(view->last);
}
