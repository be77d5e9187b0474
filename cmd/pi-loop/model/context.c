#include "model/context.h"

#include <errno.h>

#include "message/message.h"
#include "json/scan.h"

bool context_open(struct context *context, struct stage_host *host, const struct settings *settings,
		  struct buf *error)
{
	const char *converter = settings_text(settings, SET_CONVERT_TO_LLM);

	chain_add_setting(&context->filters, host, "transform-context filter", settings,
			  SET_TRANSFORM_CONTEXT);
	context->converts = converter != NULL;
	if (converter)
		stage_init(chain_add(&context->filters), host, "convert-to-llm filter", converter);
	for (size_t i = 0; i < context->filters.count; i++) {
		if (!context->filters.stages[i].resident)
			continue;
		buf_add_text(error, "a context filter ends at end of input, so it cannot be "
				    "resident; remove 'resident:'");
		return false;
	}
	return true;
}

/* The default convert-to-llm. Appends the message and a comma, unless it is not for the model.
 * The model's own roles pass as bytes. */
static bool add_converted(struct buf *out, struct span text, bool known_to_pass)
{
	struct span role = known_to_pass ? NO_SPAN : scan_member(text, "role");

	if (known_to_pass || (scan_string_is(role, "user") && !scan_member(text, "from").data) ||
	    scan_string_is(role, "assistant") || scan_string_is(role, "toolResult")) {
		buf_add(out, text);
	} else {
		json_t *message = json_parse(text, NULL);
		json_t *converted = message_for_model(message);

		json_decref(message);
		if (!converted)
			return false;
		json_add_new(out, converted);
	}
	buf_add_char(out, ',');
	return true;
}

static bool read_message(const struct session *session, size_t position, struct buf *out,
			 struct buf *error)
{
	if (session_read_message(session, session_at(session, position), out))
		return true;
	buf_printf(error, "cannot read the session %s: %s", session->path, strerror(errno));
	return false;
}

/* Replaces *lines with the messages that the filter makes of them, one on each line. */
static bool run_filter(struct stage *filter, struct buf *lines, struct buf *error)
{
	struct record_reader printed = { .ended = true };
	enum record_status status;
	struct span message;
	bool ok = stage_collect(filter, buf_span(lines), &printed.input, error);

	buf_set_len(lines, 0);
	while (ok && (status = record_next(&printed, &message)) != RECORD_END) {
		ok = status == RECORD_READY && scan_type(scan_member(message, "role")) == '"';
		if (ok) {
			buf_add(lines, message);
			buf_add_char(lines, '\n');
			continue;
		}
		stage_add_name(filter, error);
		buf_printf(error, "printed something unreadable, %s; see pi-stages(7)",
			   status == RECORD_BAD ? printed.error : "a record with no \"role\"");
	}
	record_reader_release(&printed);
	return ok;
}

static bool run_filters(const struct context *context, size_t from, size_t to, struct buf *lines,
			struct buf *error)
{
	bool ok = true;

	for (size_t at = from; ok && at < to; at++) {
		ok = read_message(context->session, at, lines, error);
		buf_add_char(lines, '\n');
	}
	for (size_t i = 0; ok && i < context->filters.count; i++)
		ok = run_filter(&context->filters.stages[i], lines, error);
	return ok;
}

/* Takes what the stage can keep off the front of *lines, and returns how many messages that is.
 * If the filters changed an old message, pi-llm can go on from the last reply before the change. */
static size_t skip_kept(const struct context *context, const struct kept *kept, struct span *lines)
{
	struct span old_lines = buf_span(&kept->filtered), rest = *lines, old_line, line;
	struct buf converted = { 0 };
	size_t count = 0, keep = 0;

	if (old_lines.len <= rest.len && !memcmp(old_lines.data, rest.data, old_lines.len)) {
		*lines = span_from(rest, old_lines.len);
		return kept->count;
	}
	for (struct span from = rest; span_next_line(&old_lines, &old_line) &&
				      span_next_line(&rest, &line) && span_equal(old_line, line);
	     from = rest) {
		if (scan_string_is(scan_member(line, "role"), "assistant")) {
			*lines = from;
			keep = count;
		}
		buf_set_len(&converted, 0);
		count += add_converted(&converted, line, context->converts);
	}
	buf_release(&converted);
	return keep;
}

static void open_messages(struct buf *request, size_t keep)
{
	if (keep)
		buf_printf(request, "\"keep\":%zu,", keep);
	buf_add_text(request, "\"messages\":[");
}

static bool add_filtered(const struct context *context, size_t to, struct kept *kept,
			 struct buf *request, struct buf *error)
{
	struct buf filtered = { 0 };
	bool ok = run_filters(context, kept->transcript_length, to, &filtered, error);
	struct span lines = buf_span(&filtered), line;

	kept->count = skip_kept(context, kept, &lines);
	open_messages(request, kept->count);
	while (ok && span_next_line(&lines, &line))
		kept->count += add_converted(request, line, context->converts);
	buf_release(&kept->filtered);
	kept->filtered = filtered;
	return ok;
}

static bool add_stored(const struct session *session, size_t to, struct kept *kept,
		       struct buf *request, struct buf *error)
{
	struct buf message = { 0 };
	bool ok = true;

	open_messages(request, kept->count);
	for (; ok && kept->transcript_length < to; kept->transcript_length++) {
		const struct entry *entry = session_at(session, kept->transcript_length);
		bool known_to_pass = entry->role != ROLE_OTHER && !entry->has_sender;

		buf_set_len(&message, 0);
		ok = read_message(session, kept->transcript_length, &message, error);
		kept->count += ok && add_converted(request, buf_span(&message), known_to_pass);
	}
	buf_release(&message);
	return ok;
}

/* Adds the messages from kept->transcript_length up to `to`. */
static bool add_up_to(const struct context *context, size_t to, struct kept *kept,
		      struct buf *request, struct buf *error)
{
	if (context->filters.count ? !add_filtered(context, to, kept, request, error)
				   : !add_stored(context->session, to, kept, request, error))
		return false;
	buf_set_len(request, request->len - (request->data[request->len - 1] == ','));
	buf_add_char(request, ']');
	if (request->len < RECORD_SIZE_MAX - 1)
		return true;
	buf_printf(error,
		   "the context is over %d MiB, which no request can hold; shorten it with "
		   "'pi-ctl messages --replace', or start again with 'pi-ctl reset'",
		   RECORD_SIZE_MAX >> 20);
	return false;
}

bool context_add_messages(const struct context *context, size_t from, size_t to,
			  struct buf *request, struct buf *error)
{
	struct kept none = { .transcript_length = from };
	bool ok = add_up_to(context, to, &none, request, error);

	kept_release(&none);
	return ok;
}

bool context_add_news(const struct context *context, struct kept *kept, struct buf *request,
		      struct buf *error)
{
	return add_up_to(context, context->session->length, kept, request, error);
}

void kept_release(struct kept *kept)
{
	buf_release(&kept->filtered);
	*kept = (struct kept){ 0 };
}
