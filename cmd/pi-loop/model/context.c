#include "model/context.h"

#include <errno.h>

#include "message/message.h"
#include "json/scan.h"

bool context_is_filtered(const struct agent *agent)
{
	return agent->hooks.transform_context.name || agent->hooks.convert_to_llm.name;
}

/* Replaces *lines with what the filter makes of them. */
static int filter(struct stage *stage, struct buf *lines, struct buf *error)
{
	enum record_status status = RECORD_WAIT;
	struct span message;

	if (!stage->name)
		return 0;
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

	if (known_to_pass || scan_string_is(role, "user") || scan_string_is(role, "assistant") ||
	    scan_string_is(role, "toolResult")) {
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

long context_add_messages(struct agent *agent, size_t from, size_t to, struct buf *out,
			  struct buf *error)
{
	struct buf lines = { 0 };
	long count = 0;

	buf_add_char(out, '[');
	/* Without filters, a message at a time, so that the context is in memory only once. */
	for (size_t step = context_is_filtered(agent) ? to - from : 1; from < to && count >= 0;
	     from += step) {
		bool passes = agent->hooks.convert_to_llm.name ||
			      (!context_is_filtered(agent) &&
			       session_at(&agent->session, from)->role != ROLE_OTHER);

		buf_set_len(&lines, 0);
		if (read_lines(&agent->session, from, from + step, &lines, error) < 0 ||
		    filter(&agent->hooks.transform_context, &lines, error) < 0 ||
		    filter(&agent->hooks.convert_to_llm, &lines, error) < 0)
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
