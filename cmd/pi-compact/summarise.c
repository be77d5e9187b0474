#include "summarise.h"

#include "base/utf8.h"
#include "files.h"
#include "message/message.h"
#include "message/usage.h"
#include "json/scan.h"

#define SYSTEM_PROMPT                                                                              \
	"You write handover notes. You are shown a record of a conversation between a user "       \
	"and an agent. Do not answer it or carry it on; only summarise it."

#define TASK                                                                                       \
	"Write a summary from which the agent can go on without the record. Under short "          \
	"headings, give: the user's goal and every constraint they stated; what is done; "         \
	"what is under way; decisions and their reasons; files read and changed; the next "        \
	"steps. Keep paths, names, commands and error messages exact. Keep all of an "             \
	"earlier summary that still holds."

enum {
	PIECE_BYTES_PER_TOKEN = 3, /* a cautious guess; an overflow corrects it */
	PIECE_SIZE_MIN = 1024,
	CLIP_SIZE = 2000,
};

static void add_clipped(struct buf *out, struct span text)
{
	struct span head = utf8_head(text, CLIP_SIZE);

	buf_add(out, head);
	if (head.len < text.len)
		buf_printf(out, " [%zu more bytes left out]", text.len - head.len);
}

static void add_other_block(struct buf *out, const json_t *block)
{
	struct buf arguments = { 0 };

	if (json_member_is(block, "type", "image"))
		buf_add_text(out, "\n(an image)");
	if (!json_member_is(block, "type", "toolCall"))
		return;
	json_add(&arguments, json_object_get(block, "arguments"));
	buf_printf(out, "\n(calls %s) ", json_get_string(block, "name", ""));
	add_clipped(out, buf_span(&arguments));
	buf_release(&arguments);
}

/* As plain text: long results and arguments are clipped, and a message that the model never saw is
 * left out. */
static void add_message(struct buf *out, json_t *message)
{
	json_t *seen = message_failed(message) ? NULL : message_for_model(message);
	struct buf text = { 0 };

	if (!seen)
		return;
	message_add_text(&text, seen);
	if (json_member_is(seen, "role", "toolResult")) {
		buf_printf(out, "[%s of %s]\n", json_get_flag(seen, "isError") ? "error" : "result",
			   json_get_string(seen, "toolName", "a tool"));
		add_clipped(out, buf_span(&text));
	} else {
		buf_printf(out, "[%s]\n", json_get_string(seen, "role", ""));
		buf_add(out, buf_span(&text));
	}
	for (size_t i = 0; i < json_array_size(json_object_get(seen, "content")); i++)
		add_other_block(out, json_array_get(json_object_get(seen, "content"), i));
	buf_add_text(out, "\n\n");
	buf_release(&text);
	json_decref(seen);
}

static json_t *failure(const char *why)
{
	return json_pack("{s:s, s:{s:o}}", "type", "error", "error", "errorMessage",
			 json_text(span_of(why)));
}

/* Returns the reply's last record. */
static json_t *ask_new(struct stage *llm, json_t *request)
{
	struct buf error = { 0 };
	json_t *last = stage_ask_new(llm, request, &error);

	if (!last)
		last = failure(buf_text(&error));
	buf_release(&error);
	return last;
}

static bool is_stream_event(struct span record, void *context)
{
	struct span type = scan_member(record, "type");

	(void)context;
	return !scan_string_is(type, "done") && !scan_string_is(type, "error");
}

static json_t *request_for(const json_t *request, struct span summary, struct span piece)
{
	const char *instructions = json_get_string(request, "instructions", "");
	struct buf prompt = { 0 };

	if (summary.len)
		buf_printf(&prompt, "<earlier-summary>\n%s\n</earlier-summary>\n\n", summary.data);
	buf_add_text(&prompt, "<record>\n");
	buf_add(&prompt, piece);
	buf_printf(&prompt, "</record>\n\n" TASK "%s%s", *instructions ? "\n\nThe user adds: " : "",
		   instructions);
	json_t *message = message_user_new(message_text_content(buf_span(&prompt)));
	buf_release(&prompt);
	/* The record is never sent again, so a provider's cache would only add to its price. */
	return json_pack("{s:O*, s:O*, s:O*, s:s, s:s, s:[], s:[o]}", "model",
			 json_object_get(request, "model"), "thinkingLevel",
			 json_object_get(request, "thinkingLevel"), "sessionId",
			 json_object_get(request, "sessionId"), "cacheRetention", "none",
			 "systemPrompt", SYSTEM_PROMPT, "tools", "messages", message);
}

/* Puts the reply's text in *summary and returns NULL, or returns a new error record. */
static json_t *take_summary(json_t *last, struct buf *summary)
{
	const json_t *message = json_object_get(last, "message");
	const char *stop_reason =
		json_get_string(message, "stopReason", json_get_string(last, "reason", ""));

	if (json_member_is(last, "type", "error"))
		return json_incref(last);
	if (message_failed(message))
		return failure(json_get_string(message, "errorMessage", "the model failed"));
	if (!strcmp(stop_reason, "length"))
		return failure("the summary was cut off at the output limit; raise --max-tokens");
	buf_clear(summary);
	message_add_text(summary, message);
	return span_trim(buf_span(summary)).len ? NULL : failure("the model gave an empty summary");
}

/* A record too long for one request goes in pieces, each with the summary of those before. If
 * the request has "progress", only the next piece is sent, and the reply says how to go on. */
json_t *summarise(struct stage *llm, const json_t *request)
{
	const json_t *messages = json_object_get(request, "messages");
	const json_t *progress = json_object_get(request, "progress");
	json_int_t window = json_get_integer(request, "contextWindow", 0);
	size_t piece_size = window > 0 && window < INT32_MAX
				    ? (size_t)window / 2 * PIECE_BYTES_PER_TOKEN + PIECE_SIZE_MIN
				    : SIZE_MAX;
	struct buf record = { 0 }, summary = { 0 };
	json_t *usage = message_empty_usage();
	json_t *error = NULL;
	struct files files;

	llm->take_notice = is_stream_event;
	llm->trust_reply = llm->may_be_slow = true;
	buf_add(&summary,
		files_open(&files, json_span(json_object_get(request, "previousSummary"))));
	files_add_messages(&files, messages);
	for (size_t i = 0; i < json_array_size(messages); i++)
		add_message(&record, json_array_get(messages, i));
	if (!record.len && !summary.len)
		error = failure("there are no messages to summarise");

	struct span rest = buf_span(&record);
	size_t done = (size_t)json_get_integer(progress, "done", 0);

	if (json_get_integer(progress, "pieceSize", 0) >= PIECE_SIZE_MIN / 4 && done < rest.len) {
		piece_size = (size_t)json_get_integer(progress, "pieceSize", 0);
		rest = span_from(rest, done);
		buf_clear(&summary);
		buf_add(&summary, json_span(json_object_get(progress, "summary")));
	}
	for (bool may_ask = true; rest.len && !error && may_ask; may_ask = !progress) {
		struct span piece = utf8_head(rest, piece_size);
		json_t *last = ask_new(llm, request_for(request, buf_span(&summary), piece));

		if (!usage_is_free_failure(last))
			usage_add(usage, usage_on_line(last));
		if (json_member_is(last, "errorKind", "overflow") && piece.len > PIECE_SIZE_MIN)
			piece_size = piece.len / 2;
		else if (!(error = take_summary(last, &summary)))
			rest = span_from(rest, piece.len);
		json_decref(last);
	}
	json_t *reply = error;

	if (error) {
		json_object_set(json_object_get(error, "error"), "usage", usage);
	} else if (rest.len) {
		reply = json_pack("{s:{s:I, s:I, s:o}, s:O}", "progress", "done",
				  (json_int_t)(record.len - rest.len), "pieceSize",
				  (json_int_t)piece_size, "summary", json_text(buf_span(&summary)),
				  "usage", usage);
	} else {
		files_add_lists(&files, &summary);
		reply = json_pack("{s:s, s:o, s:O}", "type", "summary", "summary",
				  json_text(span_trim(buf_span(&summary))), "usage", usage);
	}
	files_release(&files);
	json_decref(usage);
	buf_release(&record);
	buf_release(&summary);
	return reply;
}
