#include "request/hooks.h"

#include <errno.h>
#include <stdlib.h>

static struct group group;
static struct stage_host host;

void hooks_init(struct hooks *hooks, const struct llm_options *options)
{
	stage_init(&hooks->api_key, &host, "key command", options->api_key_cmd);
	/* Errors quote the command, whose text could hold the key. */
	hooks->api_key.command = "--api-key-cmd";
	stage_init(&hooks->on_payload, &host, "on-payload hook", options->on_payload);
	stage_init(&hooks->on_response, &host, "on-response hook", options->on_response);
}

void hooks_release(struct hooks *hooks)
{
	stage_release(&hooks->api_key);
	stage_release(&hooks->on_payload);
	stage_release(&hooks->on_response);
	if (host.group)
		group_kill(&group);
}

/* Only when the first hook runs, since a group costs a process and most runs have no hook. */
static bool open_group(struct buf *error)
{
	if (!host.group && group_open(&group, 0, false) < 0) {
		buf_printf(error, "cannot start a hook: %s", strerror(errno));
		return false;
	}
	host.group = &group;
	return true;
}

static bool read_lines(struct stage *stage, struct span request, bool all, struct buf *line,
		       struct buf *error)
{
	struct job *job = open_group(error) ? stage_begin(stage, error) : NULL;
	enum record_status status;
	struct span printed;

	if (!job)
		return false;
	sink_add_line(&job->input, request);
	stage_send(stage, job);
	do {
		status = job_next_line(job, &printed);
		if (status == RECORD_WAIT)
			reactor_wait(NEVER);
		else if (status == RECORD_READY && (all || !line->len))
			buf_add(line, span_trim(printed));
	} while (status == RECORD_WAIT || (status == RECORD_READY && !stage->resident));

	bool ok =
		stage->resident ? status == RECORD_READY : status == RECORD_END && !job->exit_code;
	bool resend = !ok && stage_may_resend(stage, job);
	if (!ok && !resend)
		stage_describe_failure(stage, job, status, error);
	stage_finish(stage, job, ok);
	return resend ? read_lines(stage, request, all, line, error) : ok;
}

bool hook_read_line(struct stage *stage, struct span request, struct buf *line, struct buf *error)
{
	return read_lines(stage, request, false, line, error);
}

bool hook_run_command(const char *name, const char *command, struct buf *out, struct buf *error)
{
	struct stage stage;

	stage_init(&stage, &host, "command", command);
	stage.command = name;
	bool ok = read_lines(&stage, NO_SPAN, true, out, error);
	stage_release(&stage);
	return ok;
}

bool hook_run_setting(const char *name, const char *command, struct buf *line, struct buf *error)
{
	struct stage stage;

	stage_init(&stage, &host, "command in pi's configuration", command);
	stage.command = name;
	bool ok = hook_read_line(&stage, NO_SPAN, line, error);
	stage_release(&stage);
	return ok;
}

bool hook_filter_payload(struct hooks *hooks, struct buf *payload, struct buf *error)
{
	json_t *reply =
		open_group(error) ? stage_ask(&hooks->on_payload, buf_span(payload), error) : NULL;

	if (!reply)
		return false;
	if (json_object_size(reply)) {
		buf_clear(payload);
		json_add(payload, reply);
	}
	json_decref(reply);
	return true;
}

static json_t *response_headers(const struct http_transfer *transfer)
{
	struct span rest = buf_span(&transfer->head);
	struct span line, name, value;
	json_t *headers = json_object();

	while (span_next_line(&rest, &line)) {
		if (!http_split_header(line, &name, &value))
			continue;
		char *key = lower_case(span_copy(name));
		json_object_set_new(headers, key, json_text(value));
		free(key);
	}
	return headers;
}

/* What the hook prints does not matter, so it need not be JSON. */
bool hook_report_response(struct hooks *hooks, const struct http_transfer *transfer,
			  struct buf *error)
{
	struct buf request = { 0 }, ignored = { 0 };

	json_add_new(&request, json_pack("{s:i, s:o}", "status", transfer->status, "headers",
					 response_headers(transfer)));
	bool ok = hook_read_line(&hooks->on_response, buf_span(&request), &ignored, error);
	buf_release(&request);
	buf_release(&ignored);
	return ok;
}
