#include "model/context.h"

#include <errno.h>

#include "message/message.h"
#include "proc/record.h"
#include "json/scan.h"

int context_open(struct context *context, struct stage_host *host, const struct settings *settings,
		 struct buf *error)
{
	const char *converter = settings_text(settings, "convert-to-llm");

	chain_add_setting(&context->filters, host, "transform-context filter", settings,
			  "transform-context");
	context->converts = converter != NULL;
	if (converter)
		stage_init(chain_add(&context->filters), host, "convert-to-llm filter", converter);
	for (size_t i = 0; i < context->filters.count; i++) {
		if (!context->filters.stages[i].resident)
			continue;
		buf_add_text(error, "a context filter ends at end of input, so it cannot be "
				    "resident; remove 'resident:'");
		return -1;
	}
	return 0;
}

/* Replaces *lines with what the filter makes of them. */
static int filter(struct stage *stage, struct buf *lines, struct buf *error)
{
	enum record_status status = RECORD_WAIT;
	struct span message;

	struct job *job = stage_begin(stage, error);
	if (!job)
		return -1;
	sink_add_buf(&job->input, lines);
	stage_send(stage, job);
	while (!stage->host->cancelled) {
		status = job_next(job, &message);
		if (status == RECORD_WAIT) {
			reactor_wait(NEVER);
			continue;
		}
		if (status != RECORD_READY || scan_type(scan_member(message, "role")) != '"' ||
		    lines->len > RECORD_SIZE_MAX)
			break;
		buf_add(lines, message);
		buf_add_char(lines, '\n');
	}
	bool done = status == RECORD_END && !job->exit_code;
	if (!done)
		stage_describe_failure(stage, job, status, error);
	stage_finish(stage, job, done);
	return done ? 0 : -1;
}

/* The default convert-to-llm. The model's own roles pass as bytes. */
static bool add_converted(struct buf *out, struct span text, bool known_to_pass)
{
	struct span role = known_to_pass ? NO_SPAN : scan_member(text, "role");

	if (known_to_pass || (scan_string_is(role, "user") && !scan_member(text, "from").data) ||
	    scan_string_is(role, "assistant") || scan_string_is(role, "toolResult")) {
		buf_add(out, text);
		return true;
	}
	json_t *message = json_parse(text, NULL);
	json_t *converted = message_for_model(message);
	json_decref(message);
	if (converted)
		json_add_new(out, converted);
	return converted != NULL;
}

static int read_lines(const struct session *session, size_t from, size_t to, struct buf *lines,
		      struct buf *error)
{
	for (; from < to; from++) {
		if (session_read_message(session, session_at(session, from), lines) < 0) {
			buf_printf(error, "cannot read the session %s: %s", session->path,
				   strerror(errno));
			return -1;
		}
		buf_add_char(lines, '\n');
	}
	return 0;
}

long context_add_messages(const struct context *context, size_t from, size_t to, struct buf *out,
			  struct buf *error)
{
	const struct chain *filters = &context->filters;
	struct buf lines = { 0 };
	long count = 0;

	buf_add_char(out, '[');
	/* Without filters, a message at a time, so that the context is in memory only once. */
	for (size_t step = filters->count ? to - from : 1; from < to && count >= 0; from += step) {
		const struct entry *entry = session_at(context->session, from);
		bool passes = context->converts ||
			      (!filters->count && entry->role != ROLE_OTHER && !entry->has_sender);

		buf_set_len(&lines, 0);
		if (read_lines(context->session, from, from + step, &lines, error) < 0)
			count = -1;
		for (size_t i = 0; i < filters->count && count >= 0; i++)
			if (filter(&filters->stages[i], &lines, error) < 0)
				count = -1;
		for (struct span rest = buf_span(&lines), line;
		     count >= 0 && span_next_line(&rest, &line);) {
			if (add_converted(out, line, passes)) {
				buf_add_char(out, ',');
				count++;
			}
		}
	}
	buf_set_len(out, out->len - (count > 0));
	buf_add_char(out, ']');
	buf_release(&lines);
	return count;
}

bool context_fits(const struct buf *text, struct buf *error)
{
	if (text->len > RECORD_SIZE_MAX)
		buf_printf(error,
			   "the context is over %d MiB, which no request can hold; shorten it with "
			   "'pi-ctl "
			   "messages --replace', or start again with 'pi-ctl reset'",
			   RECORD_SIZE_MAX >> 20);
	return text->len <= RECORD_SIZE_MAX;
}
