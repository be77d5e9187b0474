#include "html.h"

#include "base/utf8.h"
#include "call.h"
#include "format.h"
#include "front/look.h"
#include "message/attachment.h"
#include "message/message.h"
#include "messages.h"

enum { TITLE_MAX = 80, SUBJECT_FOLDED_MAX = 60 };

static const char head[] =
	"<!doctype html>\n<meta charset=utf-8>\n"
	"<meta http-equiv=Content-Security-Policy"
	" content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\n"
	"<meta name=viewport content=\"width=device-width, initial-scale=1\">\n"
	"<style>\n"
	":root{color-scheme:light dark;--page:#fff;--ink:#1f2328;--soft:#59636e;--panel:#f4f5f7;\n"
	" --line:#d5d9de;--user:#0b62c4;--good:#17753a;--bad:#c4232d}\n"
	"@media(prefers-color-scheme:dark){:root{--page:#14171c;--ink:#e2e6eb;--soft:#9aa4af;\n"
	" --panel:#1e232a;--line:#39414b;--user:#6cb2ff;--good:#63cf7d;--bad:#ff8580}}\n"
	"body{max-width:50rem;margin:2rem auto;padding:0 1rem;background:var(--page);\n"
	" color:var(--ink);font:1rem/1.55 system-ui,sans-serif;overflow-wrap:anywhere}\n"
	"h1{font-size:1.4rem}h2{font-size:1.2rem}h3,h4,h5,h6{font-size:1rem}\n"
	"pre,code,summary{font:.85rem/1.5 ui-monospace,monospace}\n"
	"pre,code{background:var(--panel);border-radius:4px}code{padding:.1em .3em}\n"
	"pre{margin:.5rem 0;padding:.6rem .8rem}pre,.user{white-space:pre-wrap}\n"
	".user{margin:2rem 0 1rem;padding:.6rem .9rem;background:var(--panel);\n"
	" border-left:3px solid var(--user)}\n"
	"details{margin:.3rem 0}summary{cursor:pointer;color:var(--soft);overflow:hidden;\n"
	" white-space:nowrap;text-overflow:ellipsis}summary b{color:var(--ink)}\n"
	"blockquote{margin-left:0;padding-left:1rem;border-left:3px solid var(--line)}\n"
	"table{display:block;overflow-x:auto;border-collapse:collapse;overflow-wrap:normal}\n"
	"th,td{padding:.25rem .7rem;border:1px solid var(--line)}\n"
	".left{text-align:left}.center{text-align:center}.right{text-align:right}\n"
	"img{display:block;max-width:100%;margin:.5rem 0}\n"
	"small,footer{color:var(--soft)}footer{margin-top:2rem;font-size:.85rem}\n"
	".good{color:var(--good)}.bad{color:var(--bad)}\n"
	"</style>\n";

static void add_element(struct buf *out, const char *open, struct span text, const char *close)
{
	buf_add_text(out, open);
	html_add_text(out, text);
	buf_add_text(out, close);
}

static void add_images(struct buf *out, const json_t *message)
{
	size_t index;
	json_t *block;

	json_array_foreach (json_object_get(message, "content"), index, block) {
		if (!json_member_is(block, "type", "image"))
			continue;
		const char *type = json_get_string(block, "mimeType", "");

		buf_printf(out, "<img alt=\"an attached image\" src=\"data:%s;base64,",
			   is_one_of(type, "image/jpeg|image/gif|image/webp") ? type : "image/png");
		add_element(out, "", json_span(json_object_get(block, "data")), "\">");
	}
}

static void add_output(struct buf *out, struct span output)
{
	struct buf plain = { 0 };

	glyph_add_unstyled(&plain, output);
	if (plain.len)
		add_element(out, "<pre>\n", buf_span(&plain), "</pre>");
	buf_release(&plain);
}

static void add_diff(struct buf *out, struct span diff)
{
	struct span line;

	buf_add_text(out, "<pre>");
	while (span_next_line(&diff, &line))
		add_element(out,
			    span_starts_with(line, "+")   ? "<span class=good>"
			    : span_starts_with(line, "-") ? "<span class=bad>"
							  : "<span>",
			    line, "</span>\n");
	buf_add_text(out, "</pre>");
}

/* Steals the call, which is as call.h says. `result` is NULL if it never got one. */
static void add_call_new(struct buf *out, json_t *call, const json_t *result)
{
	bool failed = !result || json_get_flag(result, "isError");
	const char *tool = json_get_string(call, "toolName", "tool");
	struct buf subject = { 0 }, text = { 0 };

	look_add_subject(&subject, tool, json_object_get(call, "args"));
	buf_printf(out, "<details><summary><span class=%s</span> ", failed ? "bad>✗" : "good>✓");
	add_element(out, "<b>", span_of(tool), "</b> ");
	add_element(out, "", utf8_head(buf_span(&subject), 4 * (size_t)TITLE_MAX), "</summary>");
	if (subject.len > SUBJECT_FOLDED_MAX || strchr(buf_text(&subject), '\n'))
		add_output(out, buf_span(&subject));
	add_output(out, call_written(call));
	message_add_text(&text, result);
	if (call_diff(result).len)
		add_diff(out, call_diff(result));
	else
		add_output(out, result ? buf_span(&text) : span_of("no result"));
	add_images(out, result);
	buf_add_text(out, "</details>\n");
	buf_release(&subject);
	buf_release(&text);
	json_decref(call);
}

static void add_folded(struct buf *out, const char *label, struct span markdown)
{
	buf_printf(out, "<details><summary>%s</summary>", label);
	html_add_markdown(out, markdown);
	buf_add_text(out, "</details>\n");
}

static void add_reply(struct buf *out, const json_t *reply)
{
	const json_t *content = json_object_get(reply, "content");
	size_t index;
	json_t *block;

	if (json_is_string(content))
		html_add_markdown(out, json_span(content));
	json_array_foreach (content, index, block) {
		if (json_member_is(block, "type", "toolCall"))
			add_call_new(out, call_of_block(block), json_object_get(block, "result"));
		else if (*json_get_string(block, "thinking", ""))
			add_folded(out, "thinking", json_span(json_object_get(block, "thinking")));
		else if (*json_get_string(block, "text", ""))
			html_add_markdown(out, json_span(json_object_get(block, "text")));
	}
	if (message_failed(reply))
		add_element(out, "<p class=bad>✗ ",
			    span_of(json_get_string(reply, "errorMessage",
						    json_get_string(reply, "stopReason", ""))),
			    "</p>\n");
	else if (json_member_is(reply, "stopReason", "length"))
		buf_add_text(out, "<p class=bad>! " CUT_OFF "</p>\n");
}

static void add_prompt(struct buf *out, struct span text)
{
	struct span name;

	for (const char *file = text.data; attachments_next(&text, &name); file = text.data) {
		add_element(out, "<details><summary><b>file</b> ", name, "</summary>");
		add_output(out, span_trim((struct span){ file, (size_t)(text.data - file) }));
		buf_add_text(out, "</details>");
	}
	html_add_text(out, text);
}

static void add_message(struct buf *out, json_t *message)
{
	const char *role = json_get_string(message, "role", "");
	struct buf text = { 0 };

	message_add_text(&text, message);
	if (!strcmp(role, "assistant")) {
		add_reply(out, message);
	} else if (!strcmp(role, "user")) {
		buf_add_text(out, "<div class=user>");
		if (message_sender(message))
			add_element(out, "<small>from ", span_of(message_sender(message)),
				    "</small>\n");
		add_prompt(out, span_trim(buf_span(&text)));
		add_images(out, message);
		buf_add_text(out, "</div>\n");
	} else if (!strcmp(role, "bashExecution")) {
		json_t *call = call_of_command(message);

		add_call_new(out, call, call);
	} else if (!strcmp(role, "toolResult")) {
		add_call_new(out, json_incref(message), message);
	} else if (json_get_string(message, "summary", NULL)) {
		add_folded(out, "earlier messages were summarised",
			   json_span(json_object_get(message, "summary")));
	} else if (json_get_flag(message, "display")) {
		add_element(out, "<p><small>", buf_span(&text), "</small></p>\n");
	}
	buf_release(&text);
}

/* Moves each result into the block that called for it, as "result". Other entries may stand between
 * the two, and ids may repeat. */
static void pair_results(json_t *messages)
{
	json_t *open = json_object(), *block;
	size_t index;

	for (size_t i = 0; i < json_array_size(messages); i++) {
		json_t *message = json_array_get(messages, i);
		json_t *namesakes =
			json_object_get(open, json_get_string(message, "toolCallId", ""));

		if (json_member_is(message, "role", "toolResult") && json_array_size(namesakes)) {
			json_object_set(json_array_get(namesakes, 0), "result", message);
			json_array_remove(namesakes, 0);
			json_array_set_new(messages, i, json_null());
		} else if (json_member_is(message, "role", "assistant")) {
			json_t *calls = message_calls(message);

			json_object_clear(open);
			json_array_foreach (calls, index, block) {
				const char *id = json_get_string(block, "id", "");

				json_set_default_new(open, id, json_array());
				json_array_append(json_object_get(open, id), block);
			}
			json_decref(calls);
		}
	}
	json_decref(open);
}

static void add_title(struct buf *out, const json_t *messages)
{
	struct buf text = { 0 };
	struct span title = span_of("A conversation");

	for (size_t i = 0; !text.len && i < json_array_size(messages); i++)
		if (json_member_is(json_array_get(messages, i), "role", "user"))
			message_add_text(&text, json_array_get(messages, i));
	span_next_line((struct span[]){ attachments_skip(span_trim(buf_span(&text))) }, &title);
	add_element(out, "<title>", utf8_head(title, TITLE_MAX), "</title>\n");
	add_element(out, "<h1>", utf8_head(title, TITLE_MAX),
		    title.len > TITLE_MAX ? "…</h1>\n" : "</h1>\n");
	buf_release(&text);
}

static void drop_thinking(json_t *message)
{
	size_t index;
	json_t *block;

	json_array_foreach (json_object_get(message, "content"), index, block)
		json_object_del(block, "thinking");
}

void html_write(json_t *messages, bool hides_thinking, struct buf *out)
{
	struct tally tally = { 0 };

	pair_results(messages);
	buf_add_text(out, head);
	add_title(out, messages);
	for (size_t i = 0; i < json_array_size(messages); i++) {
		json_t *message = json_array_get(messages, i);

		if (hides_thinking)
			drop_thinking(message);
		add_message(out, message);
		tally_count(&tally, json_object_get(message, "usage"));
	}
	buf_add_text(out, "<footer>");
	tally_describe(&tally, out);
	buf_add_text(out, "</footer>\n");
}
